package panel_test

// clearance is the least that a route needs.
type clearance int

const (
	anyone clearance = iota
	// signedIn routes are the same for every tenant, or about the viewer's own.
	signedIn
	// reader and writer are acme's read-only member and its full one.
	reader
	writer
	admin
	// anyWriter routes are about the viewer's own tenant, and not for a read-only member.
	anyWriter
)

// row says who may use a route. query and form make a request that is about acme, and that means something.
type row struct {
	route       string
	needs       clearance
	query, form string
}

const (
	ofTenant   = "/tenants/:tenant"
	ofRun      = ofTenant + "/runs/:run"
	ofWorkflow = ofTenant + "/workflows/:workflow"
	ofAcme     = "tenant=acme"
)

// rows are tried in this order, so what others need is removed last.
var rows = []row{
	{route: "GET /sign-in"},
	{route: "POST /sign-in"},
	{route: "GET /link/:token"},
	{route: "POST /link/:token"},
	{route: "GET /forgot-password"},
	{route: "POST /forgot-password"},
	{route: "GET /sso/start"},
	{route: "GET /sso/callback"},

	{route: "GET /", needs: signedIn},
	{route: "GET /notices", needs: signedIn},
	{route: "GET /account", needs: signedIn},
	{route: "POST /account/password", needs: signedIn},
	{route: "POST /account/email", needs: signedIn},
	{route: "POST /account/sign-out", needs: signedIn},
	{route: "POST /sign-out", needs: signedIn},
	{route: "GET /keys", needs: signedIn},
	{route: "GET /events", needs: reader, query: ofAcme},
	{route: "GET /runs", needs: reader, query: ofAcme},
	{route: "GET /connect", needs: reader, query: ofAcme},
	{route: "POST /connect", needs: writer, form: ofAcme},
	{route: "POST /checklist/hide", needs: admin},

	{route: "GET " + ofTenant, needs: reader},
	{route: "GET " + ofRun, needs: reader},
	{route: "POST " + ofRun + "/limits", needs: writer, form: "max_usd_per_run=0.4"},
	{route: "POST " + ofRun + "/stop", needs: writer},
	{route: "POST " + ofRun + "/release", needs: admin},
	{route: "POST " + ofRun + "/credit", needs: admin, form: "amount_usd=1"},
	{route: "GET " + ofTenant + "/budgets", needs: reader},
	{route: "POST " + ofTenant + "/budgets/what-if", needs: reader, form: "max_usd_per_run=0.1"},
	{route: "POST " + ofTenant + "/budgets", needs: writer, form: "max_usd_per_run=0.1&version=1"},

	{route: "GET " + ofTenant + "/balance", needs: reader},
	{route: "POST " + ofTenant + "/balance/checkout", needs: writer},
	{route: "POST " + ofTenant + "/balance/auto-top-up", needs: writer, form: "threshold_usd=1&monthly_max=10&consent=on"},
	{route: "POST " + ofTenant + "/balance/auto-top-up/stop", needs: writer},
	{route: "POST " + ofTenant + "/grants", needs: admin, form: "id=it&amount_usd=1"},
	{route: "POST " + ofTenant + "/grants/:grant/revoke", needs: admin},
	{route: "GET " + ofTenant + "/users", needs: reader},
	{route: "GET " + ofTenant + "/users.csv", needs: reader},
	{route: "GET " + ofTenant + "/users/:user", needs: reader},
	{route: "POST " + ofTenant + "/users/:user", needs: writer, form: "max_usd_per_day=1"},
	{route: "POST " + ofTenant + "/users/:user/suspend", needs: writer},
	{route: "POST " + ofTenant + "/users/:user/unsuspend", needs: writer},
	{route: "GET /approvals", needs: signedIn},
	{route: "GET " + ofTenant + "/approvals/:approval", needs: reader},
	{route: "POST " + ofTenant + "/approvals/:approval", needs: writer, form: "decision=approved"},

	{route: "GET " + ofTenant + "/keys", needs: reader},
	{route: "POST " + ofTenant + "/keys", needs: writer, form: "kind=tenant"},
	{route: "POST " + ofTenant + "/keys", needs: admin, form: "kind=portal"},
	{route: "POST /keys", needs: writer, form: "kind=tenant&tenant=acme"},
	{route: "POST /keys", needs: admin, form: "kind=admin"},
	{route: "POST " + ofTenant + "/keys/:key/revoke", needs: writer},
	{route: "POST /keys/:key/revoke", needs: writer},
	{route: "POST /keys/origins", needs: admin, form: "origins=https://app.example"},
	{route: "GET " + ofTenant + "/team", needs: reader},
	{route: "POST " + ofTenant + "/team", needs: admin, form: "email=new@example.com"},
	{route: "POST " + ofTenant + "/team/sign-in-link", needs: admin, form: "email=new@example.com"},
	{route: "POST " + ofTenant + "/team/:person/sign-out", needs: admin},
	{route: "POST " + ofTenant + "/team/:person/remove", needs: admin},

	{route: "GET /tenants", needs: admin},
	{route: "POST /tenants", needs: admin, form: "id=new"},
	{route: "GET " + ofTenant + "/settings", needs: admin},
	{route: "POST " + ofTenant + "/settings", needs: admin, form: "name=Acme&plan=team"},
	{route: "POST " + ofTenant + "/credits", needs: admin, form: "amount_usd=1"},
	{route: "POST " + ofTenant + "/top-up", needs: admin, form: "month_usd=1"},
	{route: "POST " + ofTenant + "/top-up/end", needs: admin},
	{route: "POST " + ofTenant + "/suspend", needs: admin},
	{route: "POST " + ofTenant + "/unsuspend", needs: admin},
	{route: "POST " + ofTenant + "/cache/clear", needs: writer},

	{route: "GET /workflows", needs: reader, query: ofAcme},
	{route: "GET /workflows/new/:kind", needs: anyWriter, query: ofAcme},
	{route: "POST /workflows/new/:kind", needs: writer, form: ofAcme + "&name=new"},
	{route: "GET " + ofWorkflow, needs: reader},
	{route: "GET " + ofWorkflow + "/edit", needs: writer},
	{route: "POST " + ofWorkflow + "/edit", needs: writer},
	{route: "GET " + ofRun + "/result", needs: reader},
	{route: "POST " + ofRun + "/approve", needs: writer},
	{route: "POST " + ofRun + "/send-back", needs: writer},
	{route: "POST " + ofWorkflow + "/trigger", needs: writer},
	{route: "POST " + ofWorkflow + "/trigger/remove", needs: writer},
	{route: "POST " + ofWorkflow + "/runs", needs: writer},
	{route: "POST " + ofWorkflow + "/delete", needs: writer},

	{route: "GET /alerts", needs: signedIn},
	{route: "GET /alerts/all", needs: signedIn},
	{route: "POST /alerts/dismiss", needs: anyWriter},
	{route: "POST /alerts/all/dismiss", needs: anyWriter},
	{route: "GET /alerts/webhooks", needs: anyWriter},
	{route: "POST /alerts/webhooks", needs: anyWriter, form: "name=it&url=http://127.0.0.1:1"},
	{route: "GET /alerts/webhooks/:name", needs: anyWriter},
	{route: "POST /alerts/webhooks/:name", needs: anyWriter},
	{route: "POST /alerts/webhooks/:name/test", needs: anyWriter},
	{route: "POST /alerts/webhooks/:name/delete", needs: anyWriter},

	{route: "GET /plans", needs: admin},
	{route: "POST /plans", needs: admin, form: "name=it"},
	{route: "GET /plans/:plan", needs: admin},
	{route: "POST /plans/:plan", needs: admin, form: "version=1"},
	{route: "POST /plans/:plan/delete", needs: admin},
	{route: "GET /providers", needs: admin},
	{route: "POST /providers", needs: admin, form: "name=it&protocol=openai&base_url=http://127.0.0.1:1"},
	{route: "POST /providers/:provider", needs: admin, form: "version=1&protocol=openai&base_url=http://127.0.0.1:1"},
	{route: "GET " + ofTenant + "/headers", needs: admin},
	{route: "POST " + ofTenant + "/headers/:provider", needs: admin, form: "headers=a:b"},
	{route: "POST /unpriced/:model/dismiss", needs: admin},
	{route: "POST /unpriced/:model", needs: admin, form: "price_like=gpt-4o"},
	{route: "POST /catalogue/changes", needs: admin, form: "id=1&decision=approve"},
	{route: "GET /models", needs: admin},
	{route: "POST /models", needs: admin, form: "name=it&provider=it&input_usd=1"},
	{route: "GET /models/:model", needs: admin},
	{route: "POST /models/:model", needs: admin, form: "version=1&provider=it&input_usd=2"},
	{route: "POST /models/:model/delete", needs: admin},
	{route: "POST /providers/:provider/delete", needs: admin},
	{route: "POST /catalogue", needs: admin},
	{route: "POST /catalogue/reset", needs: admin},

	{route: "GET /settings", needs: admin},
	{route: "POST /settings/release", needs: admin},
	{route: "POST /tenants/:tenant/release", needs: admin},
	{route: "POST /settings/halt", needs: admin},
	{route: "POST /settings/unhalt", needs: admin},
	{route: "POST /settings/cache/clear", needs: admin},
	{route: "GET /settings/farecap.yaml", needs: admin},
	{route: "GET /settings/audit", needs: admin},
	{route: "GET /settings/sso", needs: admin},
	{route: "POST /settings/sso", needs: admin},
	{route: "POST /settings/sso/delete", needs: admin},
	{route: "GET /settings/email", needs: admin},
	{route: "POST /settings/email", needs: admin},
	{route: "POST /settings/email/test", needs: admin},
	{route: "POST /settings/email/retry", needs: admin},
	{route: "POST /settings/email/delete", needs: admin},
	{route: "GET /settings/admins", needs: admin},
	{route: "POST /settings/admins", needs: admin, form: "email=new@example.com"},
	{route: "POST /settings/admins/:person/sign-out", needs: admin},
	{route: "POST /settings/admins/:person/remove", needs: admin},

	{route: "GET /statements", needs: reader, query: ofAcme},
	{route: "GET /statements/trace", needs: reader, query: ofAcme},
	{route: "GET /statements/statements.csv", needs: reader, query: ofAcme},
	{route: "GET /statements/entries.csv", needs: reader, query: ofAcme},
	{route: "GET /statements/runs.csv", needs: reader, query: ofAcme},
	{route: "GET /statements/invoice", needs: reader, query: ofAcme + "&id=:invoice"},
	{route: "POST " + ofTenant + "/credits/:seq/reverse", needs: admin},
	{route: "POST " + ofTenant + "/terms", needs: admin, form: "markup_percent=5"},
	{route: "POST /billing/rates/:currency", needs: admin, form: "usd_per_unit=1.1"},
	{route: "GET /margins", needs: admin},
	{route: "GET /margins/margins.csv", needs: admin},
	{route: "GET /billing", needs: admin},
	{route: "GET /billing/preview", needs: admin},
	{route: "POST /billing/sync", needs: admin},
	{route: "POST /billing/setup", needs: admin},
	{route: "POST /billing/key", needs: admin},
	{route: "POST /billing/key/remove", needs: admin},
	{route: "POST /billing/webhook-secret", needs: admin},
	{route: "POST /billing/webhook-secret/remove", needs: admin},
	{route: "POST /billing/unlink/:tenant", needs: admin},
	{route: "POST /billing/link-one", needs: admin},
	{route: "POST /billing/link-file", needs: admin},
	{route: "POST /billing/link", needs: admin},
	{route: "GET /billing/link", needs: admin},
	{route: "POST /billing/matters/:tenant/:kind/:id/:choice", needs: admin},
	{route: "GET /billing/close", needs: admin, query: ofAcme},
	{route: "POST /billing/close/:tenant", needs: admin},
}
