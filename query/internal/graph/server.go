package graph

import (
	"context"
	"time"

	buildinfo "parley/shared/service"
)

// protocolVersion is the SkyWalking release that introduced conversations.
// Clients choose their queries by it.
const protocolVersion = "11.1.0"

func (*resolver) Version() *string {
	return new(protocolVersion + "-parley-" + buildinfo.Version())
}

type healthStatus struct {
	Score   int32
	Details *string
}

// healthTimeout keeps the answer ahead of a client's own timeout when the store hangs.
const healthTimeout = 3 * time.Second

func (r *resolver) CheckHealth(ctx context.Context) healthStatus {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if err := callOf(ctx).reader.Check(ctx); err != nil {
		return healthStatus{Score: 1, Details: new(err.Error())}
	}
	return healthStatus{Details: new("")}
}

type timeInfo struct {
	Timezone         *string
	CurrentTimestamp *long
}

func (r *resolver) GetTimeInfo() *timeInfo {
	now := time.Now().In(r.settings.Zone)
	return &timeInfo{Timezone: new(now.Format("-0700")), CurrentTimestamp: new(long(now.UnixMilli()))}
}

func (*resolver) ListLayers() []string {
	return []string{layer}
}

type layerLevel struct {
	Layer string
	Level int32
}

func (*resolver) ListLayerLevels() []layerLevel {
	return nil
}

type recordsTTL struct {
	Normal, Trace, ZipkinTrace, Log, BrowserErrorLog                     int32
	ColdNormal, ColdTrace, ColdZipkinTrace, ColdLog, ColdBrowserErrorLog int32
}

type metricsTTL struct {
	Metadata, Minute, Hour, Day   int32
	ColdMinute, ColdHour, ColdDay int32
}

func (r *resolver) GetRecordsTTL(ctx context.Context) (*recordsTTL, error) {
	hot, cold, err := r.ttl(ctx)
	return &recordsTTL{hot, hot, hot, hot, hot, cold, cold, cold, cold, cold}, err
}

func (r *resolver) GetMetricsTTL(ctx context.Context) (*metricsTTL, error) {
	hot, cold, err := r.ttl(ctx)
	return &metricsTTL{hot, hot, hot, hot, cold, cold, cold}, err
}

// forever is the TTL, in days, of a stage that nothing leaves.
const forever = 36500

// ttl gives the idle days after which a conversation leaves each stage. A cold
// TTL of -1 tells Horizon that there is no such stage.
func (r *resolver) ttl(ctx context.Context) (hot, cold int32, err error) {
	hasCold, err := callOf(ctx).reader.HasColdStage(ctx)
	kept := days(r.settings.DeleteAfter)
	if !hasCold {
		return kept, -1, r.failed(ctx, err)
	}
	return min(days(r.settings.ColdAfter), kept), kept, nil
}

func days(d time.Duration) int32 {
	const day = 24 * time.Hour
	if d == 0 {
		return forever
	}
	return int32((d-1)/day + 1)
}
