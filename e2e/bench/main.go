// Command bench runs the built binaries on generated workloads, and prints each
// figure beside its yardstick from the same run. `make bench` runs it, and
// docs/internals/performance.md explains the rows.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"parley/e2e/internal/harness"
)

// rowGroup is the rows that share a workload.
type rowGroup struct {
	name    string
	measure func(b *bench, t harness.T, kind harness.Kind)
}

func rowGroups() []rowGroup {
	return []rowGroup{
		{"view", (*bench).view},
		{"secrets", (*bench).secrets},
		{"files", (*bench).files},
		{"talks", (*bench).talks},
		{"beside", (*bench).beside},
		{"readers", (*bench).readers},
		{"list", (*bench).list},
		{"ingest", (*bench).ingest},
		{"crowd", (*bench).crowd},
		{"index", (*bench).index},
	}
}

// bench is one run.
type bench struct {
	suite   *harness.Suite
	repeats int
	scale   float64
	// generated keeps each *workload by its id, for the next store or group of rows.
	generated sync.Map

	targets, untargeted, costs, search *table
}

func main() {
	var names []string
	for _, s := range rowGroups() {
		names = append(names, s.name)
	}
	rows := choice("rows", "groups of rows to measure", names)
	kinds := choice("stores", "stores to measure", harness.Kinds())
	repeats := flag.Int("repeats", 5, "runs of which a figure is the median; short requests get more")
	scale := flag.Float64("scale", 1, "size of the workloads; the targets are for 1")
	flag.Parse()
	if *repeats < 1 || *scale <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "-repeats and -scale must be positive, and there are no arguments")
		os.Exit(2)
	}
	os.Exit(harness.Main(func(t harness.T) {
		b := &bench{
			suite: harness.NewSuite(t), repeats: *repeats, scale: *scale,
			targets: newTable("Targets"), untargeted: newTable("Without a target"), costs: newTable("Costs"), search: newTable("Search and usage"),
		}
		b.run(t, *rows, *kinds)
	}))
}

// choice declares a flag that picks some of the given words, by default all.
func choice[W ~string](name, usage string, all []W) *[]W {
	chosen := all
	flag.Func(name, fmt.Sprintf("comma-separated %s, of %v (default all)", usage, all), func(text string) error {
		chosen = nil
		for word := range strings.SplitSeq(text, ",") {
			if !slices.Contains(all, W(word)) {
				return fmt.Errorf("%q is not one of %v", word, all)
			}
			chosen = append(chosen, W(word))
		}
		return nil
	})
	return &chosen
}

func (b *bench) run(t harness.T, rows []string, kinds []harness.Kind) {
	began := time.Now()
	machine := describeMachine(t, kinds)
	for _, s := range rowGroups() {
		for _, kind := range kinds {
			if slices.Contains(rows, s.name) {
				t.Logf("%4.0f s  %s on %s", time.Since(began).Seconds(), s.name, kind)
				scoped(t, func(t harness.T) { s.measure(b, t, kind) })
			}
		}
	}
	fmt.Printf("%s\nScale %g, %d repeats, %.0f s in all.\n", machine, b.scale, b.repeats, time.Since(began).Seconds())
	for _, table := range []*table{b.targets, b.untargeted, b.costs, b.search} {
		table.print(os.Stdout, kinds)
	}
}

// scope is a T that stops its processes and removes its stores when its step ends, so
// that they do not slow the next step.
type scope struct {
	harness.T
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func scoped(t harness.T, step func(harness.T)) {
	s := &scope{T: t}
	defer func() {
		for _, f := range s.cleanups {
			defer f()
		}
	}()
	step(s)
}
