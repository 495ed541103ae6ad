package indexer

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"parley/shared/store"
)

// countTimeout keeps a slow store from holding up a scrape.
const countTimeout = time.Second

var (
	backlogFiles = prometheus.NewDesc("parley_index_backlog_files",
		"Data files in the whole store that the derived tables do not cover yet; NaN while the store does not say.", nil, nil)
	backlogSessions = prometheus.NewDesc("parley_index_backlog_sessions",
		"Sessions in the whole store that wait to be indexed again after an upgrade or a loss; NaN while the store does not say.", nil, nil)
	setAsideFiles = prometheus.NewDesc("parley_index_set_aside_files",
		"Data files in the whole store that could not be indexed, and that search and usage leave out; NaN while the store does not say.", nil, nil)
)

// backlogCollector counts the backlog at each scrape.
type backlogCollector struct{ store store.BacklogReader }

func (backlogCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- backlogFiles
	descs <- backlogSessions
	descs <- setAsideFiles
}

func (c backlogCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	var files, sessions, setAside float64
	for b, err := range c.store.Backlogs(ctx, store.Scope{}) {
		if err != nil {
			files, sessions, setAside = math.NaN(), math.NaN(), math.NaN()
		}
		files += float64(b.Files)
		sessions += float64(b.Sessions)
		setAside += float64(b.SetAside)
	}
	metrics <- prometheus.MustNewConstMetric(backlogFiles, prometheus.GaugeValue, files)
	metrics <- prometheus.MustNewConstMetric(backlogSessions, prometheus.GaugeValue, sessions)
	metrics <- prometheus.MustNewConstMetric(setAsideFiles, prometheus.GaugeValue, setAside)
}
