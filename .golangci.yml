version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # These return the error that a test expected, only for those who want a closer look.
      exclude-functions: [github.com/farecap/farecap/test/testkit.Refused]
    staticcheck:
      # ST1005 wants errors in lower case; ours are sentences that users read.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]
    # Imports point down the table in docs/architecture.md, and only billing imports stripe-go.
    depguard:
      rules:
        web:
          files: ["${base-path}/web/**", "!$test"]
          deny: [&demo { pkg: github.com/farecap/farecap/demo }]
        handlers:
          files: ["${base-path}/handlers/**", "!$test"]
          deny: [*demo, &web { pkg: github.com/farecap/farecap/web }]
        notify:
          files: ["${base-path}/notify/**", "!$test"]
          deny: [*demo, *web, &handlers { pkg: github.com/farecap/farecap/handlers }]
        views:
          files: ["${base-path}/views/**", "!$test"]
          deny: [*demo, *web, *handlers, { pkg: github.com/farecap/farecap/notify }]
        reports:
          files: ["${base-path}/reports/**", "!$test"]
          deny: [*demo, *web, *handlers, &views { pkg: github.com/farecap/farecap/views }]
        workflows:
          files: ["${base-path}/workflows/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, &reports { pkg: github.com/farecap/farecap/reports }]
        configfile:
          files: ["${base-path}/configfile/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports]
        billing:
          files: ["${base-path}/billing/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, &workflows { pkg: github.com/farecap/farecap/workflows }]
        alerts:
          files: ["${base-path}/alerts/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, &billing { pkg: github.com/farecap/farecap/billing }]
        gateway:
          files: ["${base-path}/gateway/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, &alerts { pkg: github.com/farecap/farecap/alerts }]
        approvals:
          files: ["${base-path}/approvals/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, &gateway { pkg: github.com/farecap/farecap/gateway }]
        tenants:
          files: ["${base-path}/tenants/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, &approvals { pkg: github.com/farecap/farecap/approvals }]
        catalog:
          files: ["${base-path}/catalog/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, &tenants { pkg: github.com/farecap/farecap/tenants }]
        auth:
          files: ["${base-path}/auth/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, *tenants, &catalog { pkg: github.com/farecap/farecap/catalog }]
        email:
          files: ["${base-path}/email/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, *tenants, *catalog, &auth { pkg: github.com/farecap/farecap/auth }]
        ledger:
          files: ["${base-path}/ledger/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, *tenants, *catalog, *auth, { pkg: github.com/farecap/farecap/email }]
        rules:
          files: ["${base-path}/ledger/rules/**", "!$test"]
          deny: [{ pkg: gorm.io }, { pkg: database/sql }, { pkg: sync }, { pkg: github.com/farecap/farecap/models/store }]
        jobs:
          files: ["${base-path}/jobs/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, *tenants, *catalog, *auth, &ledger { pkg: github.com/farecap/farecap/ledger }]
        models:
          files: ["${base-path}/models/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, *tenants, *catalog, *auth, *ledger, &jobs { pkg: github.com/farecap/farecap/jobs }]
        budget:
          files: ["${base-path}/budget/**", "!$test"]
          deny: [*demo, *web, *handlers, *views, *reports, *workflows, *billing, *alerts, *gateway, *approvals, *tenants, *catalog, *auth, *ledger, *jobs, &models { pkg: github.com/farecap/farecap/models }]
        stripe:
          files: ["!${base-path}/billing/**", "!$test"]
          deny: [{ pkg: github.com/stripe/stripe-go }]
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
