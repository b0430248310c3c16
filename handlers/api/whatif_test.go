package api_test

func (rows) WhatIf() []row {
	return []row{{route: "POST /tenants/{tenant}/what-if", body: `{"max_usd_per_run": "0.5"}`, may: readers}}
}
