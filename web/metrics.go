package web

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// metrics are this node's figures for Prometheus. No label has a value that a caller chooses, so
// none grows with runs or tenants.
type metrics struct {
	registry *prometheus.Registry
	factory  promauto.Factory

	decisions, refusals, endings, toolCalls *prometheus.CounterVec
	inputTokens, outputTokens               prometheus.Counter
	cost, charge, saved                     prometheus.Counter
	waits, commits                          prometheus.Histogram
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.factory = promauto.With(prometheus.WrapRegistererWithPrefix("farecap_", m.registry))
	m.decisions = m.counter("decisions_total", "Model calls, by what was decided.", "decision")
	m.refusals = m.counter("refusals_total", "Calls, runs and tool calls that a limit refused.", "limit")
	m.endings = m.counter("calls_total", "Entries of model calls, by how the call ended.", "ending")
	m.toolCalls = m.counter("tool_calls_total", "Tool calls, by how they were judged.", "result")
	tokens := m.counter("tokens_total", "Tokens that were booked.", "direction")
	m.inputTokens = tokens.WithLabelValues("input")
	m.outputTokens = tokens.WithLabelValues("output")
	money := m.counter("usd_total", "Dollars that were booked. The ledger has the exact amounts.", "kind")
	m.cost = money.WithLabelValues("cost")
	m.charge = money.WithLabelValues("charge")
	m.saved = money.WithLabelValues("saved")
	m.waits = m.factory.NewHistogram(prometheus.HistogramOpts{
		Name: "wait_seconds", Help: "How long calls waited for budget, among those that had to wait.", Buckets: prometheus.ExponentialBuckets(0.005, 4, 9),
	})
	m.commits = m.factory.NewHistogram(prometheus.HistogramOpts{
		Name: "commit_seconds", Help: "How long the ledger's commits took.", Buckets: prometheus.ExponentialBuckets(0.0002, 3, 10),
	})
	m.startAtZero()
	return m
}

// startAtZero exports the series that alerts watch from the start. Prometheus sees no increase in a series' first sample.
func (m *metrics) startAtZero() {
	for _, ending := range endingLabels {
		m.endings.WithLabelValues(ending.label)
	}
	m.decisions.WithLabelValues(busyLabel)
}

func (m *metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return m.factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func (m *metrics) gauge(name, help string, value func() float64) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

func (m *metrics) watch(a *App) {
	m.gauge("waiting_calls", "Calls that are waiting for budget.", func() float64 { return float64(a.Ledger.Waiting()) })
	m.gauge("ledger_writable", "1 if the ledger can be written, and 0 while calls are refused because it can't.", func() float64 {
		if a.Ledger.Writable() {
			return 1
		}
		return 0
	})
}

func (m *metrics) committed(commit ledger.Commit) {
	m.commits.Observe(commit.Took.Seconds())
	var sums models.Sums
	for _, record := range commit.Records {
		for _, entry := range record.Entries {
			sums.Add(entry.Sums)
			m.countEntry(entry)
		}
		for _, event := range record.Events {
			m.count(event)
		}
	}
	m.inputTokens.Add(float64(sums.InputTokens))
	m.outputTokens.Add(float64(sums.OutputTokens))
	m.cost.Add(dollars(sums.Cost))
	m.charge.Add(dollars(sums.Charge))
	m.saved.Add(dollars(sums.Saved))
}

func (m *metrics) countEntry(entry *models.Entry) {
	if entry.IsCall() {
		m.decisions.WithLabelValues(firstFlag(entry.Flags, "proceed", decisionLabels)).Inc()
		m.endings.WithLabelValues(firstFlag(entry.Flags, "exact", endingLabels)).Inc()
	}
	m.waited(&entry.Detail)
}

func (m *metrics) count(event *models.Event) {
	switch event.Kind {
	case models.RefusalEvent:
		m.decisions.WithLabelValues("refuse").Inc()
		m.refusals.WithLabelValues(event.Detail.Reason.Limit).Inc()
	case models.BusyEvent:
		m.decisions.WithLabelValues(busyLabel).Inc()
		m.waited(&event.Detail)
	case models.ToolEvent:
		m.toolCalls.WithLabelValues("allowed").Inc()
	case models.ToolRefusalEvent:
		m.toolCalls.WithLabelValues("refused").Inc()
		m.refusals.WithLabelValues(event.Detail.Reason.Limit).Inc()
	}
}

func (m *metrics) waited(detail *models.Detail) {
	if detail.WaitedMS > 0 {
		m.waits.Observe(float64(detail.WaitedMS) / 1000)
	}
}

const busyLabel = "busy"

type flagLabel struct {
	flag  models.Flags
	label string
}

var (
	decisionLabels = []flagLabel{{models.Cached, "cached"}, {models.Downgraded, "downgrade"}}
	endingLabels   = []flagLabel{
		{models.CallFailed, "failed"}, {models.Interrupted, "interrupted"}, {models.Estimated, "estimated"}, {models.Overrun, "overrun"},
	}
)

func firstFlag(flags models.Flags, otherwise string, labels []flagLabel) string {
	for _, candidate := range labels {
		if flags.Has(candidate.flag) {
			return candidate.label
		}
	}
	return otherwise
}

func dollars(amount budget.Money) float64 { return float64(amount) / float64(budget.Dollar) }
