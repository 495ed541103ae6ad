package secrets_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"parley/shared/costtest"
	"parley/shared/secrets"
	"parley/shared/secrets/secretstest"
)

func fingerprint(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:8])
}

func marker(rule, value string) string {
	return fmt.Sprintf("[secret: %s %.4s]", rule, fingerprint(value))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func each(format, text string) (spelled string) {
	for _, b := range []byte(text) {
		spelled += fmt.Sprintf(format, b)
	}
	return spelled
}

func hexDigits(n int) string { return secretstest.Letters("hex", "0123456789abcdef", n) }

func TestKindsOfKey(t *testing.T) {
	random := secretstest.Random
	token := base64.RawURLEncoding.EncodeToString
	for _, c := range []struct{ rule, before, value, after string }{
		{"parley-token", "PARLEY_TOKEN=", fmt.Sprintf("parley_%x", sha256.Sum256(nil)), "\n"},
		{"github-pat", "GH_TOKEN=", secretstest.GitHub(""), "\n"},
		{"github-pat", "https://x-access-token:", secretstest.GitHub(""), "@example.com/a.git"},
		{"github-pat", "Authorization: Bearer ", secretstest.GitHub(""), ""},
		{"aws-access-token", "", secretstest.AWS(""), ","},
		{"aws-secret-access-key", "aws_secret_access_key = ", random("a", 20) + "/" + random("b", 19), "\n"},
		{"aws-secret-access-key", `{"SecretAccessKey": "`, random("a", 40), `"}`},
		{"anthropic-api-key", "(", secretstest.Anthropic(""), ")"},
		{"anthropic-token", "", "sk-ant-oat01-" + random("", 95), " "},
		{"gcp-api-key", "https://example.com/v1?key=", secretstest.Google(""), "&q=1"},
		{"openai-api-key", "", "sk-proj-" + random("a", 74) + "T3Blbk" + "FJ" + random("b", 74), "."},
		{"slack-bot-token", "", "xoxb" + "-1234567890-1234567890123-" + random("", 24), ""},
		{"slack-webhook-url", "https://", "hooks.slack.com/services/" + random("", 44), ""},
		{"stripe-access-token", "<key>", "sk_live" + "_" + random("", 24), "</key>"},
		{"gitlab-pat-routable", "", "glpat-" + random("", 40) + ".01" + "abc1234", ""},
		{"npm-access-token", `C:\keys\`, "npm_" + random("", 36), ""},
		{"huggingface-access-token", "-", "hf_" + secretstest.Letters("", "abcdefghijKLMNOPQRST", 34), ""},
		{"jwt", "cookie: s=", token([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + token([]byte(`{"sub":"1234567890"}`)) + "." + random("", 43), ";"},
		{"azure-ad-client-secret", "AZURE_CLIENT_SECRET=", "abc8" + "Q~" + random("", 34), "\n"},
		{"hashicorp-tf-api-token", "token = ", random("a", 14) + ".atlas" + "v1." + random("b", 67), ""},
		{"vault-service-token", "", "hvs." + random("", 95), ""},
		{"datadog-access-token", "export DATADOG_APP_KEY='", hexDigits(40), "'"},
		{"atlassian-api-token", "", "ATATT3" + random("", 186), ""},
		{"authorization-header", `-H "Authorization: Bearer `, random("", 32), `"`},
		{"url-password", "postgres://app:", "x9" + random("", 16), "@db:5432/shop"},
		{"url-password", "mysql://root:", "Sup3r" + "S3cretPassw0rd", "@db"},
		{"url-password", "https://robot$ci:", "%23" + random("", 16), "@${HOST}/v2"},
		{"url-password", "smb://dom%5Cann:", random("", 16), "@files"},
		{"authorization-header", "map[Authorization:[Bearer ", random("", 32), "]]"},
		{"authorization-header", "'Authorization' =>\t'Bearer ", random("", 32), "'"},
		{"aws-secret-access-key", "<SecretAccessKey>", random("a", 40), "</SecretAccessKey>"},
		{"gitlab-pat-routable", "", "glpat-" + random("", 30) + ".01." + "12abc1234", ""},
		{"url-password", "mysql://app:", random("a", 6) + "!#" + random("b", 6), "@db/x?by=a@b"},
		{"url-password", "postgres://app:", "x" + random("a", 8) + "/" + random("b", 8), "@db/@x"},
		{"aws-secret-access-key", "AWS Secret Access Key [None]: ", random("a", 40), "\n"},
		{"aws-secret-access-key", "AKIA" + "IOSFODNN7EXAMPLE,", random("a", 40), "\r\n"},
		{"url-password", "redis://:", "x9" + random("a", 8) + "%2F" + random("b", 8), "@db"},
	} {
		plain, _ := url.PathUnescape(c.value)
		text, want := c.before+c.value+c.after, c.before+marker(c.rule, plain)+c.after
		if got := secrets.Default().MaskText(text); got != want {
			t.Errorf("%s: got %q, want %q", c.rule, got, want)
		}
		for depth := 1; depth <= 3; depth++ {
			text, want = quote("a\n"+text), quote("a\n"+want)
			if got := string(secrets.Default().MaskJSON([]byte(text))); got != want {
				t.Errorf("%s in %d levels of JSON: got %s, want %s", c.rule, depth, got, want)
			}
		}
	}
}

func TestAKeyIsFoundHoweverItIsSpelled(t *testing.T) {
	for rule, key := range map[string]string{"aws-access-token": secretstest.AWS(""), "gcp-api-key": secretstest.Google("")} {
		spellings := []string{
			`\n` + key, `\\t` + key, `\u003d` + key, "+" + key, "-" + key, "k%3D" + key + "%26", "k%253D" + key, "é" + key, `\u001b[1m` + key,
			each(`\u%04x`, key), each(`\\u%04X`, key), each("%%%02X", key), each("%%25%02x", key),
		}
		for i := range key {
			for _, escaped := range []string{each(`\u%04x`, key[i:i+1]), each("%%%02x", key[i:i+1]), `\u001b[01;31m\u001b[K` + key[i:i+1]} {
				spellings = append(spellings, key[:i]+escaped+key[i+1:])
			}
		}
		for _, spelled := range spellings {
			text := []byte(`{"text":"see ` + spelled + ` now"}`)
			if got, want := secrets.Default().Find(text), []secrets.Match{{Rule: rule, Fingerprint: fingerprint(key)}}; !slices.Equal(got, want) {
				t.Errorf("%s: found %v, want %v", text, got, want)
			}
			if masked := string(secrets.Default().MaskJSON(text)); !json.Valid([]byte(masked)) || strings.Count(masked, marker(rule, key)) != 1 || len(masked) > 75 {
				t.Errorf("%s became %s", text, masked)
			}
		}
	}
}

func TestAPrivateKeyHasOneFingerprintWhereverItStands(t *testing.T) {
	pem := secretstest.PrivateKey("")
	lines := strings.Split(strings.TrimSpace(pem), "\n")
	body := lines[1 : len(lines)-1]
	behind := func(format string) (marked []string) {
		for i, line := range lines {
			marked = append(marked, fmt.Sprintf(format, i+9, line))
		}
		return marked
	}
	hunk, _ := json.Marshal(map[string]any{"lines": behind("+%[2]s"), "sha256": hexDigits(64)})
	want := []secrets.Match{{Rule: "private-key", Fingerprint: fingerprint(strings.ReplaceAll(strings.Join(body, ""), "+", ""))}}
	for name, text := range map[string]string{
		"plain": quote(pem), "nested": quote(quote(pem)), "CRLF": quote(strings.ReplaceAll(pem, "\n", "\r\n")),
		"on one line": quote(strings.Join(lines, " ")), "in a URL": quote(url.QueryEscape(pem)), "a hunk": string(hunk),
		"removed": quote(strings.Join(behind("-%[2]s"), "\n")), "numbered": quote(strings.Join(behind("%6d→%s"), "\n")),
		"in a log": quote(strings.Join(behind("server  | %[2]s"), "\n")), "in a program": quote(strings.Join(behind("  '%[2]s',"), "\n")),
		"from grep": quote(strings.Join(behind("keys/id_rsa:%d:%s"), "\n")), "with headers": quote(strings.Replace(pem, "\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1)),
	} {
		masked := string(secrets.Default().MaskJSON([]byte(text)))
		leaks := slices.ContainsFunc(body, func(line string) bool { return strings.Contains(masked, line[2:10]) })
		if got := secrets.Default().Find([]byte(text)); !slices.Equal(got, want) || leaks || !json.Valid([]byte(masked)) || !strings.Contains(masked, "END") {
			t.Errorf("%s: found %v, want %v, and it became %s", name, got, want, masked)
		}
	}
	cut := secrets.Default().MaskText(strings.Join(lines[:3], "\n") + "\n$ ls")
	if !strings.HasPrefix(cut, lines[0]+"\n[secret: private-key ") || !strings.HasSuffix(cut, "]\n$ ls") {
		t.Errorf("a key without its end became %q", cut)
	}
}

func TestAPrivateKeyThatIsCutTakesNothingElseWithIt(t *testing.T) {
	lines := strings.SplitAfter(secretstest.PrivateKey(""), "\n")
	for _, cut := range []string{strings.Join(lines[:3], ""), strings.Join(lines[:len(lines)-2], ""), strings.Join(lines[:3], "") + lines[3][:20]} {
		records := func(text string) string {
			return `{"parts":[{"text":` + quote(text) + `,"data":` + quote(text) + `}]}` + "\n" +
				`{"flags":["system_prompt"],"cwd":"/Users/alice/Projects/website/src/components","text":"stop at END of text"}` + "\n"
		}
		masked := secrets.Default().MaskText(cut)
		if got := string(secrets.Default().MaskJSON([]byte(records(cut)))); got != records(masked) || len(masked) > len(lines[0])+30 {
			t.Errorf("got %s\nwant %s", got, records(masked))
		}
	}
}

func TestEncodedPartsAreMaskedAndStayBase64(t *testing.T) {
	key := secretstest.GitHub("")
	record := func(text string) string {
		data := base64.StdEncoding.EncodeToString([]byte("\xff" + text))
		return `{"parts":[{"k":"unknown","data":"` + data + `","encoding":"base64"},{"k":"media","media":"text/plain","data":"` + data + `"}]}` + "\n"
	}
	text := []byte(record("none") + record(key))
	if got, want := string(secrets.Default().MaskJSON(text)), record("none")+record(marker("github-pat", key)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if found := secrets.Default().Find(text); len(found) != 1 || found[0].Fingerprint != fingerprint(key) {
		t.Errorf("found %v", found)
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"AKIA" + "IOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), "commit " + hexDigits(40) + " in sourcegraph", "datadog-agent: " + hexDigits(40),
		"postgres://user:password@localhost/db", "https://ci:${CI_JOB_TOKEN}@example.com", "https://example.com:8443/users/ann42@b", "docker://alpine:3.19.1-slim@sha256", "webpack://app:Main2/node_modules/@types", "amqp://guest:changeme123@mq",
		"Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE", "Authorization: Bearer $GITHUB_TOKEN", "x" + secretstest.AWS(""), `api_key = config.getApiKeyForService`,
		`if strings.HasPrefix(s, "-----BEGIN PRIVATE` + ` KEY-----") { return "` + hexDigits(64) + `" }`, `grep -e "-----BEGIN RSA PRIVATE` + ` KEY-----" /Users/alice/Projects/website/src/components`,
		"100% of 50%2 \\ \\u00 \x1b[",
	} {
		raw := []byte(quote(text))
		if masked := secrets.Default().MaskJSON(raw); &masked[0] != &raw[0] || secrets.Default().MaskText(text) != text {
			t.Errorf("%s became %s", raw, masked)
		}
	}
}

func TestExactly(t *testing.T) {
	for _, value := range []string{"hunter2hunter2", `pa"ss\word.*(1)`, "100%25sure", "пароль-пароль"} {
		rules, err := secrets.Exactly(value)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{"x" + value + "y", quote(quote(value))} {
			if len(rules.Find([]byte(text))) == 0 || len(rules.Find([]byte(strings.ToUpper(text)))) > 0 {
				t.Errorf("%q in %q: wrong", value, text)
			}
		}
	}
}

func TestExactlyReadsSurrogatePairs(t *testing.T) {
	if rules, _ := secrets.Exactly("open😀sesame"); rules.Find([]byte(`"open\ud83d\ude00sesame"`)) == nil {
		t.Error("not found")
	}
}

func TestTextFullOfNearMissesCostsInProportion(t *testing.T) {
	costtest.SkipIfShort(t)
	const size = 256 << 10
	for _, unit := range []string{"%41", `\u001b[m`, `\`, `\u00`, "://a:", "-eyJ" + strings.Repeat("a", 20) + ".ey", "BEGIN PRIVATE" + " KEY-----", "BEGIN+PRIVATE+KEY-----" + secretstest.Random("", 64), `base64"`, secretstest.AWS("") + " "} {
		text := []byte(strings.Repeat(unit, size/len(unit)))
		costtest.Check(t, size, 40, func() { secrets.Default().MaskJSON(text) })
	}
	nested := []byte(secretstest.AWS(""))
	for len(nested) < size {
		nested = []byte(`{"parts":[{"encoding":"base64","data":"` + base64.StdEncoding.EncodeToString(nested) + `"}]}`)
	}
	costtest.Check(t, len(nested), 40, func() { secrets.Default().MaskJSON(nested) })
}

func FuzzMaskedJSONStaysValidAndIsDone(f *testing.F) {
	rules, err := secrets.Parse([]byte(`rules: [{name: wide, pattern: 'pass=(?P<secret>\S+)'}, {name: digits, pattern: '\d{7}'}, {name: n, pattern: 'n\w+Z'}]`))
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		`{"a":"pass=x\\","b":-12345678.5}`, `"pass=a\"b"`, `"\nabcZ \u1234567"`, quote(secretstest.PrivateKey("")),
		`"\u00ab` + strings.ToUpper("ia") + secretstest.AWS("")[4:] + `"`, `["pass=","x"]`, `"\\\npm_` + secretstest.Random("", 36) + `"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if masked := rules.MaskJSON(text); json.Valid(text) && !json.Valid(masked) {
			t.Errorf("%s became %s", text, masked)
		}
		once := secrets.Default().MaskJSON(text)
		if twice := secrets.Default().MaskJSON(once); string(once) != string(twice) {
			t.Errorf("%s became %s, and then %s", text, once, twice)
		}
	})
}
