package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/e2e/internal/harness"
)

// wakingTime is how long a node that was frozen may take to notice that it was dropped.
const wakingTime = 5 * time.Second

// startNodes starts a cluster with the settings that the docs advise, and with shorter
// checks so that it detects a lost node sooner.
func startNodes(t harness.T, nodes int) *harness.Cluster {
	settings := []string{"cluster.no_master_block: all"}
	for _, check := range []string{"leader_check", "follower_check"} {
		settings = append(settings, "cluster.fault_detection."+check+": {timeout: 2s, retry_count: 2}")
	}
	return harness.StartCluster(t, harness.ClusterConfig{Nodes: nodes, Settings: settings})
}

// disruptNodes alternates between killing a node and freezing one, each until the cluster
// has dropped it. Four upsets do both to the master, and both to another node.
func (s *soak) disruptNodes(ctx context.Context, cluster *harness.Cluster, times int) {
	for i := 0; i < times && ctx.Err() == nil; i++ {
		cluster.AwaitGreen(s.t)
		at := slices.Index(cluster.Nodes, cluster.Master(s.t))
		if i%4 == 0 || i%4 == 3 {
			at++
		}
		node := cluster.Nodes[at%len(cluster.Nodes)]
		if i%2 == 0 {
			node.Kill()
			node.AwaitDropped(s.t)
			node.Start(s.t)
		} else {
			resume := node.Pause()
			node.AwaitDropped(s.t)
			s.staleUntil.Store(time.Now().Add(wakingTime).UnixNano())
			resume()
		}
	}
	cluster.AwaitGreen(s.t)
	fmt.Printf("%6d  nodes killed and restarted, and %d frozen\n", (times+1)/2, times/2)
}
