package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"lazymcp/internal/pipe"
	"lazymcp/wrapper/jsonrpc"
)

// conn is a client's end of one program's stdio. It blocks in the kernel, reuses its buffers
// and reads the clock before it parses, so as to add little to what it measures.
type conn struct {
	cmd     *exec.Cmd
	in      *os.File
	out     *pipe.Direct
	queued  []byte
	buf     []byte // what has been read
	taken   int    // how much of buf has been returned
	lastID  int
	arrived time.Time // of the last line
}

func dial(cmd *exec.Cmd) (*conn, error) {
	childIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	out, childOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_, _ = in.Fd(), out.Fd() // takes them off Go's poller
	cmd.Stdin, cmd.Stdout = childIn, childOut
	if err := errors.Join(cmd.Start(), childIn.Close(), childOut.Close()); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	return &conn{cmd: cmd, in: in, out: &pipe.Direct{File: out}}, nil
}

// queue adds a request to the next flush.
func (c *conn) queue(method, params string) {
	c.lastID++
	c.queued = strconv.AppendInt(append(c.queued, `{"jsonrpc":"2.0","id":`...), int64(c.lastID), 10)
	for _, part := range [...]string{`,"method":"`, method, `","params":`, params, "}\n"} {
		c.queued = append(c.queued, part...)
	}
}

func (c *conn) flush() error {
	_, err := c.in.Write(c.queued)
	c.queued = c.queued[:0]
	return err
}

// request returns a result that is good until the next read.
func (c *conn) request(method, params string) (string, error) {
	c.queue(method, params)
	if err := c.flush(); err != nil {
		return "", err
	}
	return c.result()
}

// result waits for the next response.
func (c *conn) result() (string, error) {
	for {
		line, err := c.readLine()
		if err != nil {
			return "", fmt.Errorf("no answer: %w", err)
		}
		switch m := jsonrpc.Parse(unsafe.String(&line[0], len(line))); {
		case m.Kind == jsonrpc.Response && m.Error != "":
			return "", fmt.Errorf("answered %.200s", m.Error)
		case m.Kind == jsonrpc.Response:
			return m.Result, nil
		}
	}
}

func (c *conn) readLine() ([]byte, error) {
	for scanned := c.taken; ; {
		if i := bytes.IndexByte(c.buf[scanned:], '\n'); i >= 0 {
			line := c.buf[c.taken : scanned+i+1]
			c.taken, c.arrived = scanned+i+1, time.Now()
			return line, nil
		}
		if c.taken > 0 {
			c.buf, c.taken = c.buf[:copy(c.buf, c.buf[c.taken:])], 0
		}
		scanned = len(c.buf)
		c.buf = slices.Grow(c.buf, 64<<10)
		n, err := c.out.Read(c.buf[scanned:cap(c.buf)])
		if err != nil {
			return nil, err
		}
		c.buf = c.buf[:scanned+n]
	}
}

// greet opens the session as far as the tool list, which it returns. It uses the older
// handshake, which every subject speaks.
func (c *conn) greet() (string, error) {
	const params = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	if _, err := c.request(jsonrpc.Initialize, params); err != nil {
		return "", err
	}
	c.queued = append(c.queued, jsonrpc.NewNotification(jsonrpc.Initialized, "")...)
	return c.request(jsonrpc.ListTools, `{}`)
}

// close ends the input, and kills a program that takes no notice.
func (c *conn) close() {
	_ = c.in.Close()
	timer := time.AfterFunc(5*time.Second, func() { _ = c.cmd.Process.Kill() })
	_ = c.cmd.Wait()
	timer.Stop()
	_ = c.out.Close()
}
