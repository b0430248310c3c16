package wire_test

import (
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/testkit"
)

func TestOnlyTheProviderSaysWhatACallMade(t *testing.T) {
	for _, c := range []struct {
		protocol       wire.Protocol
		request, reply string
		recordObjectID []string
	}{
		{
			wire.Responses, `{"input":"","store":false,"tools":[{"type":"code_interpreter"}]}`,
			`{"metadata":{"file_id":"theirs"},"text":{"format":{"schema":{"examples":[{"container":"theirs"}]}}},"output":[
				{"type":"code_interpreter_call","container_id":"container"},{"type":"tool_search_call","arguments":{"file_id":"theirs"}},
				{"type":"message","content":[{"annotations":[{"file_id":"file"}]}]}]}`,
			[]string{"container", "file"},
		},
		{
			wire.Messages, `{"messages":[],"tools":[{"type":"code_execution_20250825"}]}`,
			`{"content":[{"type":"tool_use","input":{"file_id":"theirs"}},{"type":"server_tool_use","input":{"file_ids":["theirs"]}},
				{"type":"bash_code_execution_tool_result","content":{"content":[{"file_id":"file"}]}}]}`,
			[]string{"file"},
		},
	} {
		t.Run(c.request, func(t *testing.T) {
			request, err := wire.Scan(c.protocol, []byte(c.request))
			testkit.Must(t, err)
			reply := request.NewReply(false, wire.Reading{Judge: refuseBad})
			testkit.Must(t, reply.Read([]byte(c.reply)))
			testkit.Equal(t, c.protocol.Endpoint().Name, reply.Objects.ObjectIDs, c.recordObjectID)
		})
	}
}
