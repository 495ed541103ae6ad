package deploy

import (
	"regexp"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// pods returns the pod of each part. The sweep must be enabled.
func pods(objects map[string]object) map[string]object {
	return map[string]object{
		"ingest": *objects["Deployment/ingest"].Spec.Template,
		"query":  *objects["Deployment/query"].Spec.Template,
		"sweep":  *objects["CronJob/sweep"].Spec.JobTemplate.Spec.Template,
		"check":  objects["Pod/check"],
	}
}

func TestExtrasJoinWhatTheChartMakes(t *testing.T) {
	t.Parallel()
	objects := render(t, `
ingest: &service
  <<: &pod
    extraInitContainers: [{name: before, command: [prepare]}]
    extraVolumes: [{name: scratch, emptyDir: {}}]
    extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
  extraContainers: [{name: beside, command: [proxy]}]
query: *service
sweep: {<<: *pod, enabled: true}
check: *pod
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {text: "{{ $labels.pod }}"}}
  - "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}}"`)
	for name, pod := range pods(objects) {
		harness.Equal(t, "the init container of "+name, pod.Spec.InitContainers[0].Command, []string{"prepare"})
		volumes, mounts := toJSON(t, pod.Spec.Volumes), toJSON(t, pod.Spec.Containers[0].VolumeMounts)
		wantIn(t, volumes, `"scratch"`)
		wantIn(t, mounts, `"/scratch"`)
		if name == "ingest" || name == "query" {
			wantIn(t, volumes, `"tokens"`)
			wantIn(t, mounts, `"/etc/parley/tokens"`)
			harness.Equal(t, "the probe of "+name, pod.Spec.Containers[0].ReadinessProbe.HTTPGet.Path, "/readyz")
			harness.Equal(t, "the second container of "+name, pod.Spec.Containers[1].Command, []string{"proxy"})
		}
	}
	harness.Equal(t, "an object's own braces", objects["ConfigMap/plain"].Data["text"], "{{ $labels.pod }}")
	harness.Equal(t, "the object from a template", objects["ConfigMap/team"].Kind, "ConfigMap")
}

func TestCommonLabelsAreOnEverythingAndInNoSelector(t *testing.T) {
	t.Parallel()
	objects := render(t, everythingFor("https://store:9200", "parley"))
	for name, pod := range pods(objects) {
		objects["pod of "+name] = pod
		harness.Equal(t, "the chart's own label on "+name, pod.Metadata.Labels["app.kubernetes.io/name"], "parley")
	}
	for name, o := range objects {
		harness.Equal(t, "the label on "+name, o.Metadata.Labels["owner"], "platform")
		harness.Equal(t, name+" selects by it", strings.Contains(toJSON(t, o.Spec.Selector), "owner"), false)
	}
	harness.Equal(t, "a monitor's own label", objects["ServiceMonitor/query"].Metadata.Labels["release"], "prometheus")
}

// OpenShift refuses a pod that names a user outside its namespace's range, resolves
// names on port 5353, and makes no route of an Ingress path that is exact.
func TestTheChartMeetsTheRulesOfOpenShift(t *testing.T) {
	t.Parallel()
	values := everythingFor("https://store:9200", "parley")
	harness.Equal(t, "fixed ids", regexp.MustCompile(`runAsUser|runAsGroup|fsGroup`).FindString(succeeded(t, template(t, values))), "")
	objects := render(t, values)
	for name, pod := range pods(objects) {
		harness.Equal(t, name+" runs as non-root", pod.Spec.SecurityContext.RunAsNonRoot, true)
	}
	// Elsewhere the kubelet takes the image's user, and starts the pod only if that is a number.
	users := regexp.MustCompile(`(?m)^USER .*`).FindAllString(readFile(t, harness.Root(t), "charts", "Dockerfile"), -1)
	harness.Equal(t, "the image's user", users, []string{"USER 65532:65532"})

	for _, name := range []string{"ingest", "query", "sweep"} {
		wantIn(t, toJSON(t, objects["NetworkPolicy/"+name].Spec.Egress[0]),
			`{"port":53,"protocol":"UDP"}`, `{"port":53,"protocol":"TCP"}`, `{"port":5353,"protocol":"UDP"}`, `{"port":5353,"protocol":"TCP"}`)
	}
	for _, r := range routesOf(t, objects) {
		harness.Equal(t, r.to+r.path+" is exact", r.exact, r.to+r.path == "query:http/")
	}
}

// `helm upgrade --reuse-values` renders with the installed chart's defaults, not this one's.
func TestTheChartRendersWithoutTheDefaultsOfItsOptionalParts(t *testing.T) {
	t.Parallel()
	objects := render(t, `
{gateway: null, commonLabels: null, extraObjects: null, ingress: {enabled: true, push: null},
 tokens: {rules: null}, query: {people: null, peopleFile: null, publicUrl: null, oidc: null},
 ingest: {extraContainers: null, extraInitContainers: null, extraVolumes: null, extraVolumeMounts: null}}`)
	harness.Equal(t, "routes", len(routesOf(t, objects)), len(routesOf(t, render(t, `ingress: {enabled: true}`))))
	wantIn(t, toJSON(t, objects["Deployment/ingest"].Spec.Template.Spec.Volumes), `"tokens"`)

	objects = render(t, `
networkPolicy: {enabled: true, issuerTo: null, issuerPort: null}
query:
  publicUrl: https://a
  oidc: {issuer: "https://b:8443", clientId: c, clientSecret: {existingSecret: d, key: null}, scopes: null, sessionLifetime: null}
  peopleFile: {existingConfigMap: e, key: null}`)
	wantIn(t, toJSON(t, objects["Deployment/query"].Spec.Template), `{"Name":"d","Key":"client-secret"}`, `{"Name":"e","Items":[{"Key":"people.yaml"`)
	wantIn(t, toJSON(t, objects["NetworkPolicy/query"].Spec.Egress), `"port":8443`)
}
