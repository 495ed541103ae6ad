package deploy

import (
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// imageBin is where the image has the binaries.
const imageBin = "/usr/local/bin"

func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	// The test may itself run under make, whose variables are not this build's.
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"MAKEFLAGS="}, env)
	return strings.TrimSpace(succeeded(t, harness.Run(t, cmd)))
}

// The Dockerfile's one command is `make install`, so this is the test of both.
func TestInstalledBinariesRunTheDemoOnceTheCloneIsGone(t *testing.T) {
	harness.SkipIfShort(t, "builds a clone")
	t.Parallel()
	root, clone, image := harness.Root(t), t.TempDir(), t.TempDir()
	commit := shell(t, clone, `
		tar -C "$ROOT" -cf - --exclude node_modules Makefile .gitignore go.work shared ingest query e2e | tar -xf -
		git init -q && git add . && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test
		git rev-parse --short=12 HEAD`, "ROOT="+root)

	dockerfile := readFile(t, root, "charts", "Dockerfile")
	wantIn(t, dockerfile, "\nFROM scratch\n", "\nUSER 65532:65532\n", "\nCOPY --from=build /out"+imageBin+"/ "+imageBin+"/\n",
		"golang:"+regexp.MustCompile(`\d+\.\d+`).FindString(readFile(t, root, "go.work")))
	for _, run := range regexp.MustCompile(`(?m)^RUN (.*)=/out$`).FindAllStringSubmatch(dockerfile, -1) {
		shell(t, clone, run[1]+`="$OUT"`, "OUT="+image, "TARGETOS="+runtime.GOOS, "TARGETARCH="+runtime.GOARCH)
	}
	harness.Check(t, os.RemoveAll(clone))

	for _, name := range []string{"parley", "parley-ingest", "parley-query"} {
		binary := filepath.Join(image, imageBin, name)
		wantIn(t, succeeded(t, harness.Run(t, exec.Command(binary, "--version"))), commit)
		if runtime.GOOS == "linux" {
			file, err := elf.Open(binary)
			harness.Check(t, err)
			harness.Equal(t, name+" needs a loader, which the image lacks", file.Section(".interp") != nil, false)
			harness.Check(t, file.Close())
		}
	}
	query := harness.NewClient("http://"+freeAddr(t), nil)
	up := exec.Command(filepath.Join(image, imageBin, "parley"), "up", "--demo", "--grpc-addr=127.0.0.1:0", "--ingest-http-addr=127.0.0.1:0",
		"--http-addr", strings.TrimPrefix(query.URL, "http://"))
	up.Dir, up.Env = t.TempDir(), []string{}
	demo := harness.Start(t, up)
	demo.Await(t, "to list a sample", func() bool {
		r, err := query.Do(t.Context(), http.MethodGet, "/api/v1/conversations", nil)
		return err == nil && strings.Contains(r.Text(), "sample-flaky-test")
	})
	wantIn(t, query.Get(t, "/").Want(t, http.StatusOK).Text(), "<html")
	demo.Stop(t)
}

func TestTheComposeFileIsValidAndItsCommandsRun(t *testing.T) {
	onCluster(t)
	file := filepath.Join(harness.Root(t), "charts", "compose.yaml")
	services := fromJSON[struct {
		Services map[string]struct {
			Image       string
			Command     []string
			Environment map[string]string
			Volumes     []struct{ Source, Target string }
			Build       *struct{ Context, Dockerfile string }
			Ports       []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}](t, succeeded(t, runTool(t, "docker-compose", "--file", file, "config", "--format", "json"))).Services
	harness.Equal(t, "images", []string{services["elasticsearch"].Image, services["kibana"].Image}, []string{"elasticsearch:8.19.21", "kibana:8.19.21"})
	for name, service := range services {
		for _, port := range service.Ports {
			harness.Equal(t, "address of "+name, port.HostIP, "127.0.0.1")
		}
		if service.Build != nil {
			readFile(t, service.Build.Context, service.Build.Dockerfile)
		}
	}

	store := suite.Shared(t, harness.Elastic).Store
	start := func(name string) string {
		command, mount := services[name].Command, services[name].Volumes[0]
		cmd := suite.WithEnv("PARLEY_INDEX_PREFIX="+store.Prefix).Command(t, command[0])
		for variable, value := range services[name].Environment {
			cmd.Env = append(cmd.Env, variable+"="+strings.Replace(value, mount.Target, mount.Source, 1))
		}
		for _, arg := range command[1:] {
			arg = regexp.MustCompile(`=:\d+$`).ReplaceAllString(arg, "=127.0.0.1:0")
			cmd.Args = append(cmd.Args, strings.Replace(arg, "http://elasticsearch:9200", store.URL, 1))
		}
		p := harness.Start(t, cmd)
		service := harness.Service{Process: p, Client: harness.NewClient("http://"+p.Addr(t, "http"), nil)}
		service.AwaitReady(t)
		wantIn(t, p.Log(), "read the secret rules")
		return service.URL
	}
	succeeded(t, suite.Parley(t, "check", "--endpoint", start("ingest"), "--url", start("query"), "--service", harness.NewSender().Service))
	wantIn(t, succeeded(t, suite.Parley(t, append(services["dashboard"].Command[1:], "--help")...)), "--kibana-url")
}
