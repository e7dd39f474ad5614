package main

import (
	"fmt"
	"strconv"
	"time"

	"lazymcp/internal/bench/trivial"
	"lazymcp/wrapper"
)

var (
	smallCall = toolCall{"s0", trivial.Small, `{"query":"ping"}`, "pong"}
	largeCall = toolCall{"s0", trivial.Large, `{}`, "pong"}
)

func trivialServers(count, tools int) func(*stage) ([]server, error) {
	return func(st *stage) ([]server, error) {
		servers := make([]server, count)
		for i := range servers {
			// The name is an argument too, or a subject that shares could take them all for one server.
			name := fmt.Sprint("s", i)
			servers[i] = server{name, []string{st.programs.path("bench-server"), strconv.Itoa(tools), name}, tools, wrapper.Shared}
		}
		return servers, nil
	}
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// awake opens a session and makes its first call.
func (st *stage) awake(call toolCall) (*session, caller, error) {
	s, err := st.open()
	if err != nil {
		return nil, caller{}, err
	}
	c := s.prepare(call)
	_, err = c.call()
	return s, c, err
}

func sampleStart(st *stage) ([]float64, error) {
	times := make([]float64, 15)
	for i := range times {
		s, err := st.open()
		if err != nil {
			return nil, err
		}
		times[i] = millis(s.opening)
		s.close()
	}
	return []float64{median(times)}, nil
}

func sampleAsleep(st *stage) ([]float64, error) {
	const sessions, watch = 20, time.Second
	if _, err := st.openMany(sessions); err != nil {
		return nil, err
	}
	time.Sleep(500 * time.Millisecond)
	before := st.usage()
	time.Sleep(watch)
	after := st.usage()
	return []float64{after.megabytes / sessions, float64((after.cpu - before.cpu).Microseconds()) / sessions / watch.Seconds()}, nil
}

func sampleCall(call toolCall, count int, pause, unit time.Duration) func(*stage) ([]float64, error) {
	return func(st *stage) ([]float64, error) {
		_, c, err := st.awake(call)
		times := make([]float64, count)
		for i := 0; i < count && err == nil; i++ {
			time.Sleep(pause)
			var took time.Duration
			took, err = c.call()
			times[i] = float64(took) / float64(unit)
		}
		return []float64{median(times)}, err
	}
}

func sampleParallel(st *stage) ([]float64, error) {
	const calls = 5000
	_, c, err := st.awake(smallCall)
	if err != nil {
		return nil, err
	}
	took, err := c.pipeline(calls, 32)
	return []float64{1000 * millis(took) / calls}, err
}

// sampleWake compares a lazy subject's first call with all that a bare server does up to
// its first result.
func sampleWake(st *stage) ([]float64, error) {
	if err := st.ageCatalogs(); err != nil {
		return nil, err
	}
	s, err := st.open()
	if err != nil {
		return nil, err
	}
	took, err := s.prepare(smallCall).call()
	if st.subject.name == "bare" {
		took += s.opening
	}
	return []float64{millis(took)}, err
}

// sampleTwoWakes gives the second session another environment, so that it shares no server with the first.
func sampleTwoWakes(st *stage) ([]float64, error) {
	first, err := sampleWake(st)
	if err != nil {
		return nil, err
	}
	defer func(env []string) { st.env = env }(st.env)
	st.env = append(st.env, "SECOND=1")
	second, err := sampleWake(st)
	return append(first, second...), err
}

const releaseWait = 5 * time.Second

func sampleRelease(st *stage) ([]float64, error) {
	s, _, err := st.awake(smallCall)
	if err != nil {
		return nil, err
	}
	before := st.usage()
	if _, err := s.prepare(largeCall).call(); err != nil {
		return nil, err
	}
	peak := st.usage()
	time.Sleep(releaseWait)
	return []float64{before.megabytes, peak.megabytes, st.usage().megabytes}, nil
}

func sampleManyTools(st *stage) ([]float64, error) {
	wake, err := sampleWake(st)
	if err != nil {
		return nil, err
	}
	start, err := sampleStart(st)
	return append(wake, start...), err
}

func sampleCheck(st *stage) ([]float64, error) {
	took, err := st.lazymcp("gateway", "check", gatewayFile)
	return []float64{millis(took)}, err
}

func sampleSessions(st *stage) ([]float64, error) {
	const sessions = 200
	start := time.Now()
	for range sessions {
		if _, _, err := st.awake(smallCall); err != nil {
			return nil, err
		}
	}
	return []float64{millis(time.Since(start)) / sessions, st.usage().megabytes}, nil
}

func sampleStatus(st *stage) ([]float64, error) {
	if _, err := sampleSessions(st); err != nil {
		return nil, err
	}
	took, err := st.lazymcp("status")
	return []float64{millis(took)}, err
}
