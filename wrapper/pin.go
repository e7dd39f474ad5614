package wrapper

import "lazymcp/wrapper/jsonrpc"

// pin returns lines that name one protocol version, whatever the client asked for.
func pin(lines []byte, version string) []byte {
	var out []byte
	jsonrpc.Each(lines, func(m jsonrpc.Message) {
		line := m.Line
		if version >= jsonrpc.FirstModern {
			line = jsonrpc.Replace(line, "params."+jsonrpc.MetaVersion, jsonrpc.Quote(version))
		} else if m.Method == jsonrpc.Initialize {
			line = jsonrpc.Replace(line, "params.protocolVersion", jsonrpc.Quote(version))
		}
		out = append(out, line...)
	})
	return out
}
