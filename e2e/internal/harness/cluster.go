package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// Engine is a server that e2e/scripts/tool pins, by its name there.
type Engine string

// The engines.
const (
	Elasticsearch    Engine = "elasticsearch"
	OldElasticsearch Engine = "elasticsearch-8.13"
	OpenSearch       Engine = "opensearch"
)

// ClusterConfig describes a cluster. The zero value is one small Elasticsearch node.
type ClusterConfig struct {
	Engine Engine
	// Nodes is how many there are. Of two, only the first can be the master.
	Nodes int
	// Heap is for a node that works for long, such as "2g". Without it a node is
	// small, and trades its later speed for a quick start.
	Heap string
	// Settings are more lines for each node's configuration file.
	Settings []string
	// Roles turns on TLS and logins. It has each role's JSON by its name, which
	// is also that of its one user. See Store.As.
	Roles map[string]string
}

// Cluster is a real cluster on loopback that belongs to one test or program.
type Cluster struct {
	Nodes []*Node
	// Snapshots is a directory in which the cluster may keep a repository.
	Snapshots string

	config ClusterConfig
	caFile string
}

// Node is one server of a Cluster.
type Node struct {
	cluster    *Cluster
	name, home string
	// transport is where other nodes reach this one, also after it has been restarted.
	transport *relay
	process   *Process
}

// nobody runs the nodes for root, as which they refuse to run.
const nobody = 65534

// StartCluster returns once every node has joined. They go, with their data, when the test ends.
func StartCluster(t T, config ClusterConfig) *Cluster {
	t.Helper()
	config.Engine, config.Nodes = cmp.Or(config.Engine, Elasticsearch), max(config.Nodes, 1)
	// Not under TMPDIR, which nobody may be unable to enter.
	dir, err := os.MkdirTemp("/var/tmp", "parley-cluster-")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	c := &Cluster{config: config, Snapshots: filepath.Join(dir, "snapshots")}
	Check(t, os.Mkdir(c.Snapshots, 0o700))
	for i := range config.Nodes {
		n := &Node{cluster: c, name: fmt.Sprint("node-", i), home: filepath.Join(dir, fmt.Sprint("node-", i))}
		n.transport = newRelay(t, func() []string { return []string{n.addr("transport")} })
		c.Nodes = append(c.Nodes, n)
	}
	for _, n := range c.Nodes {
		n.install(t)
	}
	if os.Getuid() == 0 {
		output(t, exec.CommandContext(t.Context(), "chown", "-R", fmt.Sprintf("%d:%[1]d", nobody), dir))
	}
	for _, n := range c.Nodes {
		n.Start(t)
	}
	c.AwaitGreen(t)
	return c
}

// program is the name of the engine's command, directory and configuration file.
func (c *Cluster) program() string {
	name, _, _ := strings.Cut(string(c.config.Engine), "-")
	return name
}

// install gives the node a home of its own, which leaves the installed files unwritten.
func (n *Node) install(t T) {
	t.Helper()
	c := n.cluster
	output(t, exec.CommandContext(t.Context(), "cp", "-R", filepath.Join(ToolPrefix(t, string(c.config.Engine)), "libexec", c.program()), n.home))
	for _, dir := range []string{"extensions", "logs", "plugins", "tmp"} {
		Check(t, os.MkdirAll(filepath.Join(n.home, dir), 0o700))
	}
	settings := append(n.discovery(), "network.host: 127.0.0.1", "http.port: 0", "transport.port: 0", "node.portsfile: true",
		"node.name: "+n.name, "path.repo: "+c.Snapshots, "cluster.routing.allocation.disk.threshold_enabled: false")
	if c.config.Roles != nil {
		settings = append(settings, n.secure(t)...)
	} else if c.config.Engine != OpenSearch {
		settings = append(settings, "xpack.security.enabled: false")
	}
	n.configure(t, c.program()+".yml", slices.Concat(settings, c.config.Settings)...)
}

func (n *Node) configure(t T, file string, lines ...string) {
	t.Helper()
	Check(t, os.WriteFile(filepath.Join(n.home, "config", file), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (n *Node) discovery() []string {
	masters := n.cluster.Nodes
	if len(masters) == 1 {
		return []string{"discovery.type: single-node"}
	} else if len(masters) == 2 {
		masters = masters[:1]
	}
	var seeds, names []string
	for _, master := range masters {
		seeds, names = append(seeds, master.transport.Addr().String()), append(names, master.name)
	}
	_, port, _ := strings.Cut(n.transport.Addr().String(), ":")
	settings := []string{
		"transport.publish_port: " + port, "discovery.seed_hosts: " + strings.Join(seeds, ","),
		// The relay learns the node's port from a file, which is written after this wait.
		"discovery.initial_state_timeout: 0s",
	}
	if !slices.Contains(masters, n) {
		return append(settings, "node.roles: [data]")
	}
	return append(settings, "cluster.initial_master_nodes: "+strings.Join(names, ","))
}

// Start starts a node that is not running, and does not wait for it.
func (n *Node) Start(t T) {
	t.Helper()
	config := n.cluster.config
	options := "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"
	if config.Heap != "" {
		options = "-Xms" + config.Heap + " -Xmx" + config.Heap
	}
	prefix, java := "OPENSEARCH", ""
	if config.Engine == OpenSearch {
		java = filepath.Join(ToolPrefix(t, string(OpenSearch)), "lib", "jvm")
	} else {
		prefix, java = "ES", ToolPrefix(t, "java")
	}
	tmp := filepath.Join(n.home, "tmp")
	cmd := exec.Command(filepath.Join(n.home, "bin", n.cluster.program()))
	cmd.Dir = n.home
	cmd.Env = append(os.Environ(), "TMPDIR="+tmp, prefix+"_TMPDIR="+tmp,
		prefix+"_JAVA_HOME="+java, prefix+"_JAVA_OPTS="+options, prefix+"_PATH_CONF="+filepath.Join(n.home, "config"))
	// The server is the command's child, so signals go to a group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	n.process = Start(t, cmd)
}

// Kill is kill -9, and returns once the node is gone.
func (n *Node) Kill() {
	n.process.Kill()
	for _, protocol := range []string{"http", "transport"} {
		// Another process may get these ports. The file is absent if the node never listened.
		_ = os.Remove(n.portsFile(protocol))
	}
}

// Pause freezes the node, as a long garbage collection does, until resume is called.
func (n *Node) Pause() (resume func()) {
	n.process.signal(syscall.SIGSTOP)
	return func() { n.process.signal(syscall.SIGCONT) }
}

func (n *Node) portsFile(protocol string) string {
	return filepath.Join(n.home, "logs", protocol+".ports")
}

// addr is empty while the node does not listen.
func (n *Node) addr(protocol string) string {
	ports, _ := os.ReadFile(n.portsFile(protocol))
	addr, _, _ := strings.Cut(string(ports), "\n")
	return addr
}

// Cut breaks the links between the nodes until mend is called. Clients still reach each of them.
func (c *Cluster) Cut() (mend func()) {
	set := func(cut bool) {
		for _, n := range c.Nodes {
			n.transport.setCut(cut)
		}
	}
	set(true)
	return func() { set(false) }
}

// bootPatience is longer than any other wait: beside other tests, a node's JVM alone has taken two minutes to start.
const bootPatience = 3 * Patience

// AwaitGreen waits until every node sees all the others, and every shard has started.
func (c *Cluster) AwaitGreen(t T) {
	t.Helper()
	for _, n := range c.Nodes {
		n.awaitHealth(t, "to join a green cluster", fmt.Sprintf("wait_for_nodes=%d&wait_for_status=green", len(c.Nodes)))
	}
}

// AwaitDropped waits until the other nodes have a master, and have given this one up. Until
// then the cluster can look green, with an election and the recovery of every shard still ahead.
func (n *Node) AwaitDropped(t T) {
	t.Helper()
	for _, other := range n.cluster.Nodes {
		if other != n {
			other.awaitHealth(t, "to drop "+n.name, fmt.Sprintf("wait_for_nodes=%d", len(n.cluster.Nodes)-1))
		}
	}
}

func (n *Node) awaitHealth(t T, what, condition string) {
	t.Helper()
	n.process.awaitWithin(t, bootPatience, what, func() bool {
		r, err := n.Reach(Store{}).client(t).Do(t.Context(), http.MethodGet, "/_cluster/health?timeout=1s&"+condition, nil)
		return err == nil && r.StatusCode == http.StatusOK
	})
}

// Master is the elected one of a green cluster.
func (c *Cluster) Master(t T) *Node {
	t.Helper()
	var masters [1]struct{ Node string }
	c.Nodes[0].Reach(Store{}).Ask(t, http.MethodGet, "/_cat/master?format=json", "", &masters)
	return c.Nodes[slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.name == masters[0].Node })]
}

// Reach returns a store as reached through this node, until the node is restarted.
func (n *Node) Reach(s Store) Store {
	return n.cluster.at(n.addr("http"), s)
}

func (c *Cluster) at(addr string, s Store) Store {
	s.URL, s.CAFile = "http://"+addr, c.caFile
	if c.caFile != "" {
		s.URL = "https://" + superuser + ":" + password + "@" + addr
	}
	return s
}

// NewStore returns an empty store, behind a load balancer that gives each new
// connection to the next node that listens.
func (c *Cluster) NewStore(t T) Store {
	t.Helper()
	var connections atomic.Int64
	balancer := newRelay(t, func() (addrs []string) {
		first := int(connections.Add(1))
		for i := range c.Nodes {
			addrs = append(addrs, c.Nodes[(first+i)%len(c.Nodes)].addr("http"))
		}
		return addrs
	})
	return c.at(balancer.Addr().String(), Store{Kind: Elastic, Prefix: "parley-" + unique()})
}
