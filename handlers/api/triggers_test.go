package api_test

func (rows) Triggers() []row {
	const path = "/tenants/{tenant}/workflows/{workflow}/trigger"
	saved := having("/tenants/acme/workflows/it", `{"kind": "agent", "task": "Say hello."}`)
	return []row{
		{route: "POST " + path, prepare: saved},
		{route: "GET " + path, may: readers, prepare: saved},
		{route: "GET " + path + "/deliveries", may: readers, prepare: saved},
		{route: "DELETE " + path, prepare: saved},
	}
}
