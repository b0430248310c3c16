# Farecap's configuration. Preview it with `farecap apply --dry-run FILE`.
# Each ${NAME} is a secret, which is read from the environment variable of that name.

providers:
  bedrock:
    protocol: bedrock
    region: us-east-1
  local:
    protocol: openai
    base_url: http://127.0.0.1:1/v1
    limit_field: max_tokens
    api_key: ${FARECAP_PROVIDER_KEY_LOCAL}
    headers:
      X-Org: ${FARECAP_PROVIDER_HEADER_LOCAL__X_ORG}
      X-Team: ${FARECAP_PROVIDER_HEADER_LOCAL__X_TEAM}
models:
  "1.10":
    providers:
      - provider: local
        weight: 2
      - provider: bedrock
        upstream_model: "true"
    input_usd: "0"
    tiers: []
  meta/llama 3:
    provider: local
    context_window: 128000
    input_usd: "0.000001"
    output_usd: "999999.999999"
    tiers:
      - above_input_tokens: 1000
        input_usd: "2"
plans:
  default:
    monthly_fee_usd: "0"
    markup_percent: "0"
    included_usd: "0"
    bill_usage: true
    prepaid: false
    rollover: false
    welcome_credit_usd: "0"
    credit_packs: []
    members_may: []
    observe_only: false
    file_storage_mib: 1024
    policy: {}
  für Teams:
    monthly_fee_usd: "49.5"
    markup_percent: "12.5"
    included_usd: "999999999.999999999"
    bill_usage: true
    prepaid: true
    rollover: false
    welcome_credit_usd: "0"
    credit_packs:
      - id: "10"
        price: "9.99"
        currency: eur
        credit_usd: "10"
    allowed_models:
      - meta/llama 3
    members_may:
      - caps
    observe_only: false
    file_storage_mib: 0
    policy:
      max_irreversible_per_run: 0
      max_usd_per_run: "0.000000001"
      routes:
        "<<":
          models:
            - meta/llama 3
          locked: true
      tool_costs:
        '*':
          cost_weight: "0.5"
        search: {}
      inject_remaining: false
webhooks:
  ops:
    url: ${FARECAP_WEBHOOK_URL_OPS}
    secret: ${FARECAP_WEBHOOK_SECRET_OPS}
    format: standard
    events:
      - run.stuck
  slack:
    url: ${FARECAP_WEBHOOK_URL_SLACK}
    format: slack
