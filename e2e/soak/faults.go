package main

import (
	"math/rand/v2"
	"net/http"

	"parley/e2e/internal/harness"
)

// injections are the faults in force, by name.
type injections map[string]*harness.Injection

func (all injections) hits() (sum int) {
	for _, i := range all {
		sum += i.Hits()
	}
	return sum
}

// inject gives each fault a small chance at every call that it applies to.
func inject(proxy *harness.Proxy, random *rand.Rand) injections {
	sometimes := func(chance float64, match harness.Match, fault harness.Fault) *harness.Injection {
		// The proxy asks one match at a time, so they can share a generator.
		return proxy.Inject(func(c *harness.Call) bool { return match(c) && random.Float64() < chance }, harness.Always, fault)
	}
	outageLeft := 0
	inOutage := func(*harness.Call) bool {
		if outageLeft == 0 && random.Float64() < 0.0005 {
			outageLeft = 20
		}
		outageLeft = max(0, outageLeft-1)
		return outageLeft > 0
	}
	return injections{
		"calls during an outage":       sometimes(1, inOutage, harness.Drop),
		"429":                          sometimes(0.005, harness.AnyCall, harness.Refuse(http.StatusTooManyRequests)),
		"502 before the work":          sometimes(0.005, harness.AnyCall, harness.Refuse(http.StatusBadGateway)),
		"502 after the work":           sometimes(0.005, harness.AnyCall, harness.Disown(http.StatusBadGateway)),
		"lost answers":                 sometimes(0.005, harness.AnyCall, harness.LoseAnswer),
		"413":                          sometimes(0.02, harness.Bulk, harness.Refuse(http.StatusRequestEntityTooLarge)),
		"bulk items failed with 429":   sometimes(0.02, harness.Bulk, harness.FailItem(http.StatusTooManyRequests)),
		"bulk items failed with 500":   sometimes(0.02, harness.Bulk, harness.FailItem(http.StatusInternalServerError)),
		"scroll pages skipped":         sometimes(0.015, harness.NextPage, harness.SkipPage),
		"searches with a failed shard": sometimes(0.01, harness.AnyPage, harness.FailShard),
		"searches that timed out":      sometimes(0.01, harness.AnyPage, harness.TimeOut),
	}
}
