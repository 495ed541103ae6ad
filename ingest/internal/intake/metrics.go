package intake

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"parley/shared/format/wire"
	"parley/shared/store"
)

type metrics struct {
	files, bytes, repeats, rejected, commits *prometheus.CounterVec
	repaired                                 prometheus.Counter
}

// otherFormat labels opaque files, since a sender may name any number of formats.
const otherFormat = "other"

func newMetrics(registry prometheus.Registerer) *metrics {
	// Every series starts at zero, so that its first event shows in a rate.
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vec := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vec.WithLabelValues(value)
		}
		return vec
	}
	formats := []string{string(store.SessionData), string(store.SessionFlow), otherFormat}
	return &metrics{
		files:   counter("parley_ingest_files_accepted_total", "Files acknowledged as stored, repeats included.", "format", formats...),
		bytes:   counter("parley_ingest_bytes_accepted_total", "Bytes of those files, before compression.", "format", formats...),
		repeats: counter("parley_ingest_files_repeated_total", "Accepted files that were already stored.", "format", formats...),
		repaired: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "parley_ingest_files_repaired_total", Help: "Repeats that replaced a corrupt stored body.",
		}),
		commits: counter("parley_ingest_commits_total", "Commits, by how many pushes shared them.", "pushes", "one", "several"),
		rejected: counter("parley_ingest_files_rejected_total", "Records refused for good. Their senders do not send them again.", "reason",
			wire.ReasonLayer, wire.ReasonAttributes, wire.ReasonSize, wire.ReasonDigest, wire.ReasonLines, wire.ReasonDeleted),
	}
}

// count takes the entries of an acknowledged push.
func (m *metrics) count(entries []*entry) {
	for _, e := range entries {
		if e.fault != nil {
			m.rejected.WithLabelValues(e.fault.Reason).Inc()
			continue
		}
		format := string(e.file.Format)
		if e.file.Opaque() {
			format = otherFormat
		}
		m.files.WithLabelValues(format).Inc()
		m.bytes.WithLabelValues(format).Add(float64(e.file.Bytes))
		if e.repeat {
			m.repeats.WithLabelValues(format).Inc()
		}
	}
}

func (m *metrics) countCommit(shared bool) {
	pushes := "one"
	if shared {
		pushes = "several"
	}
	m.commits.WithLabelValues(pushes).Inc()
}
