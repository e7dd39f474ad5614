package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"lazymcp/internal/journal"
	"lazymcp/wrapper/jsonrpc"
)

const annotation = "x-mcp-header"

// param is a tool's parameter that is mirrored into a header.
type param struct {
	header string
	path   string // in the call's params, for gjson
}

// toolParams remembers the mirrored parameters of the tools that have been listed.
type toolParams struct {
	byTool sync.Map // name → []param
	log    journal.Log
}

// learn reads a response to tools/list. It returns the line without the tools whose
// annotations are invalid, which a client of this transport must reject.
func (t *toolParams) learn(reply jsonrpc.Message) string {
	var valid []string
	rejected := false
	for _, tool := range gjson.Get(reply.Result, "tools").ForEach {
		name := strings.Clone(tool.Get("name").Str)
		params, err := mirrored(tool.Get("inputSchema"))
		if err != nil {
			t.log.Printf("the tool %q is left out: %v", name, err)
			rejected = true
			continue
		}
		t.byTool.Store(name, params)
		valid = append(valid, tool.Raw)
	}
	if !rejected {
		return reply.Line
	}
	return jsonrpc.Replace(reply.Line, "result.tools", "["+strings.Join(valid, ",")+"]")
}

// mirror sets the Mcp-Param headers of a call.
func (t *toolParams) mirror(h http.Header, call jsonrpc.Message) {
	known, _ := t.byTool.Load(call.Param("name").Str)
	params, _ := known.([]param)
	for _, p := range params {
		switch value := call.Param(p.path); value.Type {
		case gjson.String:
			h.Set(HeaderParam+p.header, encodeValue(value.Str))
		case gjson.Number:
			text := value.Raw
			if math.Abs(value.Num) < 1<<53 {
				text = strconv.FormatFloat(value.Num, 'f', -1, 64) // 42.0 and 4.2e1 are 42
			}
			h.Set(HeaderParam+p.header, text)
		case gjson.True, gjson.False:
			h.Set(HeaderParam+p.header, value.Raw)
		case gjson.Null, gjson.JSON:
		}
	}
}

// mirrored returns the annotated parameters of an input schema.
func mirrored(schema gjson.Result) ([]param, error) {
	if !strings.Contains(schema.Raw, annotation) {
		return nil, nil
	}
	// The check also bounds the depth that the walk recurses to.
	if !json.Valid([]byte(schema.Raw)) {
		return nil, errors.New("its input schema is not valid JSON")
	}
	var w schemaWalk
	w.schema(schema, "arguments")
	return w.params, w.err
}

type schemaWalk struct {
	params []param
	err    error
}

// schema visits a schema. Its path is empty unless only "properties" lead to it.
func (w *schemaWalk) schema(schema gjson.Result, path string) {
	if schema.Type != gjson.JSON {
		return
	}
	for key, value := range schema.ForEach {
		switch key.Str {
		case annotation:
			w.add(value, schema.Get("type"), path)
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for name, inner := range value.ForEach {
				if key.Str == "properties" && path != "" {
					w.schema(inner, path+"."+gjson.Escape(name.Str))
				} else {
					w.schema(inner, "")
				}
			}
		case "const", "default", "enum", "examples": // data, whatever it looks like
		default:
			w.schema(value, "")
		}
	}
}

func (w *schemaWalk) add(header, types gjson.Result, path string) {
	primitive := types.Exists() && !slices.ContainsFunc(types.Array(), func(t gjson.Result) bool {
		return t.Str != "string" && t.Str != "integer" && t.Str != "boolean" && t.Str != "null"
	})
	var fault string
	switch {
	case !isToken(header.Str):
		fault = "is no valid name for a header"
	case !strings.Contains(path, "."):
		fault = "is not on a parameter that only properties lead to"
	case !primitive:
		fault = "is not on a string, integer or boolean"
	case slices.ContainsFunc(w.params, func(p param) bool { return strings.EqualFold(p.header, header.Str) }):
		fault = "is used twice"
	default:
		w.params = append(w.params, param{strings.Clone(header.Str), path})
		return
	}
	w.err = fmt.Errorf("its %s %.60q %s", annotation, header.String(), fault)
}
