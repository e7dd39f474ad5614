package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/process"
	"lazymcp/wrapper/survey"
)

const (
	// settling is how long a server gets to change its lists after it has given them.
	settling = 100 * time.Millisecond
	// maxReadings bounds the wait for a server that never holds still.
	maxReadings = 5
)

var errRefused = errors.New("it refuses the handshake")

// opening is how a session begins. With both steps, the answer to the probe does not count.
type opening struct {
	probe      bool
	wait       time.Duration // for the probe
	initialize bool
}

// transcript is what a server said in one session.
type transcript struct {
	answers map[string]string // JSON, by method
	version string
	tools   int
	took    time.Duration
}

func (v *verifier) session(ctx context.Context, command process.Command, how opening, call bool) (t transcript, err error) {
	if err := ctx.Err(); err != nil {
		return t, err
	}
	p, err := process.Start(command)
	if err != nil {
		return t, err
	}
	defer p.Stop(wrapper.StopGrace)
	c := &survey.Client{Name: "lazymcp-verify", Root: command.Dir, Timeout: v.Timeout, Server: jsonrpc.NewOutbox(p)}
	ctx, ended := context.WithCancelCause(ctx)
	go func() {
		_ = jsonrpc.Copy(c, p)
		ended(fmt.Errorf("%w\n%s", p.Wait(), strings.TrimSpace(p.Stderr())))
	}()

	t.answers = map[string]string{}
	if err = t.open(ctx, c, how); err == nil {
		err = t.readLists(ctx, c, p.Started())
	}
	if err == nil && call {
		t.answers[jsonrpc.CallTool], err = v.call(ctx, c)
	}
	if errors.Is(err, survey.ErrSilent) {
		err = fmt.Errorf("%w; --timeout allows longer", err)
	}
	return t, err
}

func (t *transcript) open(ctx context.Context, c *survey.Client, how opening) (err error) {
	method := jsonrpc.Discover
	if how.probe {
		err = c.Probe(ctx, how.wait)
	}
	if how.initialize {
		method, err = jsonrpc.Initialize, c.Initialize(ctx)
	}
	t.answers[method], t.version = c.Greeting, c.Version
	if _, refused := errors.AsType[survey.RefusalError](err); refused {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return err
}

// readLists reads every list that the server offers, again if it changes them as it starts.
// Each is kept as one array, or as the server's error: cursors are a process's own.
func (t *transcript) readLists(ctx context.Context, c *survey.Client, started time.Time) error {
	for range maxReadings {
		c.Changed.Store(false)
		for _, list := range wrapper.Lists {
			if !c.Offers(list.Capability) {
				continue
			}
			items, err := c.List(ctx, list.Method)
			t.answers[list.Method] = "[" + strings.Join(items, ",") + "]"
			if refusal, refused := errors.AsType[survey.RefusalError](err); refused {
				t.answers[list.Method] = string(refusal)
			} else if err != nil {
				return err
			}
		}
		if t.took == 0 {
			t.took = time.Since(started)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(settling):
		}
		if !c.Changed.Load() {
			break
		}
	}
	t.tools = int(gjson.Get(t.answers[jsonrpc.ListTools], "#").Int())
	return nil
}

func (v *verifier) call(ctx context.Context, c *survey.Client) (string, error) {
	result, err := c.Request(ctx, jsonrpc.CallTool, `"name":`+jsonrpc.Quote(v.Tool)+`,"arguments":`+gjson.Get(v.Args, "@ugly").Raw)
	if gjson.Get(result, "isError").Bool() {
		err = errors.New(gjson.Get(result, "content.0.text").Str)
	}
	if err != nil {
		return "", fmt.Errorf("calling %s: %w", v.Tool, err)
	}
	return result, nil
}
