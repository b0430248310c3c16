package gateway_test

import (
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

func TestAModelThatOutrunsItsLimitHasNoBound(t *testing.T) {
	t.Parallel()
	r := form{wire.Chat, false}.start(t, "{}")
	for _, upstream := range []string{"grok-4.7", "x-ai/grok-4.7", "grok-4.20-multi-agent"} {
		r.PutModel("S", `{"upstream_model":"`+upstream+`"}`)
		refused(t, r.Call(r.unit("S")), models.UnboundedRequest)
	}
	r.PutModel("S", `{"upstream_model":"grok-4-1-fast-non-reasoning"}`)
	refused(t, r.Call(with(r.unit("S"), "tools", `[{"type":"function","function":{"name":"search"}}]`)), models.UnboundedRequest)
	r.answer(r.Call(r.unit("S")))
}
