package deploy

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

type podSpec struct {
	EnableServiceLinks *bool
	SecurityContext    struct{ RunAsNonRoot bool }
	InitContainers     []container
	Containers         []container
	Volumes            []volume
}

type volume struct {
	Name   string
	Secret *struct {
		SecretName string
		Items      []item
	}
	ConfigMap *struct {
		Name  string
		Items []item
	}
}

type item struct{ Key, Path string }

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   *struct{ SecretKeyRef struct{ Name, Key string } }
	}
	VolumeMounts []struct{ Name, MountPath string }
	Ports        []struct {
		Name          string
		ContainerPort int
	}
	LivenessProbe, ReadinessProbe struct {
		HTTPGet struct{ Path, Port, Scheme string }
	}
	SecurityContext struct{ ReadOnlyRootFilesystem bool }
}

// node does a kubelet's work with local processes. It changes only addresses and mount paths.
type node struct {
	*kubernetes
	trust *tls.Config
	// moved holds pairs of an address in the cluster and the one here.
	moved []string
	// mounted has the volume of each directory.
	mounted map[string]volume
}

// command is a pod's container, with the files and variables that the API server holds for it.
func (n *node) command(t *testing.T, pod podSpec) *exec.Cmd {
	t.Helper()
	c := pod.Containers[0]
	harness.Equal(t, "enableServiceLinks", pod.EnableServiceLinks, new(false))
	harness.Equal(t, "readOnlyRootFilesystem", c.SecurityContext.ReadOnlyRootFilesystem, true)
	harness.Equal(t, "the binary's directory", path.Dir(c.Command[0]), imageBin)

	changes, volumes := append([]string{}, n.moved...), n.volumes(t, pod)
	for _, mount := range c.VolumeMounts {
		changes = append(changes, mount.MountPath+"/", volumes[mount.Name]+"/")
	}
	for _, port := range c.Ports {
		changes = append(changes, fmt.Sprintf("--%s-addr=:%d", port.Name, port.ContainerPort), "--"+port.Name+"-addr=127.0.0.1:0")
	}
	cmd := suite.Command(t, path.Base(c.Command[0]))
	for _, arg := range c.Args {
		if arg = strings.NewReplacer(changes...).Replace(arg); strings.Contains(arg, "=:") || strings.Contains(arg, ".svc") {
			t.Fatalf("%s matches no port of the container or of a Service", arg)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	cmd.Env = []string{}
	for _, v := range c.Env {
		if v.ValueFrom != nil {
			v.Value = string(n.secret(t, v.ValueFrom.SecretKeyRef.Name)[v.ValueFrom.SecretKeyRef.Key])
		}
		cmd.Env = append(cmd.Env, v.Name+"="+strings.NewReplacer(changes...).Replace(v.Value))
	}
	return cmd
}

// volumes writes each volume's files, and returns the directories by name.
func (n *node) volumes(t *testing.T, pod podSpec) map[string]string {
	if n.mounted == nil {
		n.mounted = map[string]volume{}
	}
	dirs := map[string]string{}
	for _, v := range pod.Volumes {
		dirs[v.Name] = t.TempDir()
		n.mounted[dirs[v.Name]] = v
		n.fill(t, dirs[v.Name], v)
	}
	return dirs
}

// updateVolumes gives running pods what the API server now holds.
func (n *node) updateVolumes(t *testing.T) {
	for dir, v := range n.mounted {
		n.fill(t, dir, v)
	}
}

func (n *node) fill(t *testing.T, dir string, v volume) {
	var items []item
	data := map[string][]byte{}
	if v.ConfigMap != nil {
		items = v.ConfigMap.Items
		for key, content := range n.get(t, corePath+"/configmaps/"+v.ConfigMap.Name).Data {
			data[key] = []byte(content)
		}
	} else {
		items, data = v.Secret.Items, n.secret(t, v.Secret.SecretName)
	}
	if items == nil {
		for key := range data {
			items = append(items, item{key, key})
		}
	}
	for _, i := range items {
		file := filepath.Join(dir, i.Path)
		harness.Check(t, os.WriteFile(file+".new", data[i.Key], 0o400))
		harness.Check(t, os.Rename(file+".new", file))
	}
}

// deploy starts a pod of a Deployment, waits for its probes, and leads the Service of that name to it.
func (n *node) deploy(t *testing.T, name string) harness.Service {
	t.Helper()
	pod, service := n.get(t, appsPath+"/deployments/"+name).Spec.Template, n.get(t, corePath+"/services/"+name)
	wantSelected(t, service.Spec.Selector, *pod)
	process := harness.Start(t, n.command(t, pod.Spec.podSpec))
	for _, port := range service.Spec.Ports {
		n.moved = append(n.moved, fmt.Sprintf("%s.%s.svc:%d", name, namespace, port.Port), process.Addr(t, port.TargetPort))
	}
	live, ready := pod.Spec.Containers[0].LivenessProbe.HTTPGet, pod.Spec.Containers[0].ReadinessProbe.HTTPGet
	harness.Equal(t, "probes", []string{live.Path, ready.Path}, []string{"/healthz", "/readyz"})
	client := func(scheme, port string) harness.Client {
		return harness.NewClient(strings.ToLower(scheme)+"://"+process.Addr(t, port), n.trust)
	}
	client(live.Scheme, live.Port).Get(t, live.Path).Want(t, http.StatusOK)
	started := harness.Service{Process: process, Client: client(ready.Scheme, ready.Port)}
	started.AwaitReady(t)
	return started
}

// helmTest runs `helm test`, and returns the output of the pod that it creates.
func (n *node) helmTest(t *testing.T, release, podName string) string {
	t.Helper()
	podPath := corePath + "/pods/" + podName
	helm := harness.Start(t, n.helm(t, "test", release))
	helm.Await(t, "to create its pod", func() bool { return strings.Contains(n.Get(t, podPath).Text(), `"phase":"Pending"`) })
	output := succeeded(t, harness.Run(t, n.command(t, n.get(t, podPath).Spec.podSpec)))
	r, err := n.With("Content-Type", "application/merge-patch+json").Do(t.Context(), http.MethodPatch, podPath+"/status", []byte(`{"status":{"phase":"Succeeded"}}`))
	harness.Check(t, err)
	r.Want(t, http.StatusOK)
	succeeded(t, harness.Result{Exit: helm.Wait(t), Stdout: helm.Log()})
	wantRestricted(t, helm.Log())
	return output
}

func wantSelected(t *testing.T, selector map[string]any, o object) {
	t.Helper()
	if len(selector) == 0 {
		t.Error("the selector is empty")
	}
	for label, value := range selector {
		harness.Equal[any](t, "label "+label, o.Metadata.Labels[label], value)
	}
}

const violation = "would violate PodSecurity"

func wantRestricted(t *testing.T, helmOutput string) {
	t.Helper()
	if strings.Contains(helmOutput, violation) {
		t.Error(helmOutput)
	}
}
