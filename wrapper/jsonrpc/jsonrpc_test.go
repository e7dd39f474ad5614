package jsonrpc_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"lazymcp/wrapper/jsonrpc"
)

func TestKinds(t *testing.T) {
	for line, want := range map[string]jsonrpc.Kind{
		`{"jsonrpc":"2.0","id":0,"method":"a"}`:                     jsonrpc.Request,
		` {"params":{"id":1},"method":"a","jsonrpc":"2.0"} ` + "\r": jsonrpc.Notification,
		`{"result":{"method":"a"},"jsonrpc":"2.0","id":"x"}`:        jsonrpc.Response,
		`{"jsonrpc":"2.0","id":1,"result":null,"error":null}`:       jsonrpc.Response,
		`{"jsonrpc":"2.0","id":null,"error":{"code":1}}`:            jsonrpc.Response,
		`[ {"jsonrpc":"2.0","method":"a"}]`:                         jsonrpc.Batch,
		`{"level":"info","method":"GET"}`:                           jsonrpc.Invalid,
		`[info] {"jsonrpc":"2.0","method":"a"}`:                     jsonrpc.Invalid,
		`{"jsonrpc":"2.0","id":1,"result":{"text":"cut short by a `: jsonrpc.Invalid,
	} {
		if got := jsonrpc.Parse(line + "\n").Kind; got != want {
			t.Errorf("%s: got kind %d, want %d", line, got, want)
		}
	}
}

func TestEqual(t *testing.T) {
	for _, test := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":{"c":[],"d":2}}`, `{ "b":{"d":2,"c":[ ]}, "a":1}`, true},
		{`{"a":1}`, `{"a":1,"b":["x"]}`, false},
		{`[1,2]`, `[2,1]`, false},
		{`9007199254740993`, `9007199254740992`, false},
		{`"a b"`, `"ab"`, false},
		{``, `{}`, false},
	} {
		if jsonrpc.Equal(test.a, test.b) != test.equal {
			t.Errorf("%s and %s: want equal = %v", test.a, test.b, test.equal)
		}
	}
}

// The envelope agrees with a full decode, and changing the id changes nothing else.
func FuzzParse(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"a","params":{"id":"\\"}}`)
	f.Add(`{"result":["}\""], "id" : "\u00e9" ,"jsonrpc":"2.0"}`)
	f.Add(`[{"jsonrpc":"2.0","method":"a"},[],1]`)
	f.Fuzz(func(t *testing.T, line string) {
		m := jsonrpc.Parse(line + "\n")
		m.Members()
		jsonrpc.Equal(line, "{}")
		var members map[string]json.RawMessage
		if m.Kind == jsonrpc.Invalid || json.Unmarshal([]byte(line), &members) != nil {
			return
		}
		for name, got := range map[string]string{"id": m.ID, "params": m.Params, "result": m.Result} {
			if got != string(members[name]) {
				t.Fatalf("%s is %q, want %q", name, got, members[name])
			}
		}
		if other := jsonrpc.Parse(m.WithID(`"new"`)); m.ID != "" && (other.ID != `"new"` || other.WithID(m.ID) != m.Line) {
			t.Fatalf("with another id it is %q", other.Line)
		}
	})
}

func FuzzQuote(f *testing.F) {
	f.Add("a\"\\\n\x00<\u2028\xff")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := jsonrpc.Quote(text)
		if !json.Valid([]byte(quoted)) || strings.Contains(quoted, "\n") || gjson.Parse(quoted).Str != string([]rune(text)) {
			t.Fatalf("%q became %s", text, quoted)
		}
	})
}

func FuzzCopyFramed(f *testing.F) {
	f.Add("banner\ncontent-length: 7\r\nContent-Type: x\r\n\r\n{\n\"a\"\r}Content-Length: -1\n")
	f.Fuzz(func(t *testing.T, stream string) {
		_ = jsonrpc.CopyFramed(&wholeLines{t: t}, strings.NewReader(stream))
	})
}

// wholeLines fails a test that writes part of a line.
type wholeLines struct {
	t interface{ Fatal(...any) }
	bytes.Buffer
}

func (w *wholeLines) Write(p []byte) (int, error) {
	if !bytes.HasSuffix(p, []byte("\n")) {
		w.t.Fatal("a write ended inside a line")
	}
	return w.Buffer.Write(p)
}

func drawLines(t *rapid.T) []string {
	sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 100, 8<<10 - 3, 8 << 10, 40 << 10, 70 << 10, 300 << 10}), 1, 8).Draw(t, "sizes")
	lines := make([]string, len(sizes))
	for i, size := range sizes {
		lines[i] = `"` + strings.Repeat(string(rune('a'+i)), size) + "\"\n"
	}
	return lines
}

func TestCopyDeliversEveryLineHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := strings.Join(drawLines(t), "")
		var framed bytes.Buffer
		_ = jsonrpc.WriteFramed(&framed, []byte(want))
		cut := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader}).Draw(t, "reader")
		end := rapid.SampledFrom([]string{"", "\n", "\n" + `{"cut":"sho`}).Draw(t, "end")

		plain, unframed := &wholeLines{t: t}, &wholeLines{t: t}
		if jsonrpc.Copy(plain, cut(strings.NewReader(strings.TrimSuffix(want, "\n")+end))) != nil || plain.String() != want {
			t.Fatal("lines were lost or changed")
		}
		if jsonrpc.CopyFramed(unframed, cut(&framed)) != nil || unframed.String() != want {
			t.Fatal("frames were lost or changed")
		}
	})
}

// A pipe that does not block takes only the start of a gathered write, which may end in any piece.
func TestOutboxFinishesWhatAPipeCouldNotTake(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = r.Close() }()
		out, want := jsonrpc.NewOutbox(w), ""
		out.Cork()
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 40), 1, 8).Draw(t, "kilobytes") {
			id := strconv.Itoa(i)
			result := "1" + strings.Repeat(id, size<<10)
			out.LendResult(id, result)
			want += jsonrpc.NewResult(id, result)
		}
		go func() { _, _ = out.Flush(), w.Close() }()
		if got, _ := io.ReadAll(r); string(got) != want {
			t.Fatalf("got %d bytes, which are not the %d that were queued", len(got), len(want))
		}
	})
}

func TestOutboxKeepsEachSendersOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines, got := drawLines(t), &wholeLines{t: t}
		out := jsonrpc.NewOutbox(got)
		var senders sync.WaitGroup
		senders.Go(func() {
			for range 20 {
				out.Put("other", "\n")
			}
		})
		for i, line := range lines {
			out.Cork()
			out.Lend(line)
			if i%2 == 0 {
				_ = out.Flush()
			} else {
				out.Release()
			}
		}
		senders.Wait()
		if out.Wait() != nil || strings.Count(got.String(), "other\n") != 20 || strings.ReplaceAll(got.String(), "other\n", "") != strings.Join(lines, "") {
			t.Fatal("lines were lost or reordered")
		}
	})
}
