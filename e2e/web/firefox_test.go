package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

// firefox is a fresh browser, driven by its own protocol, Marionette.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

// Port 0 has Firefox pick one and write it into the profile. Without names, it calls no service of Mozilla's.
const firefoxPreferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
`

func startFirefox(t *testing.T) *firefox {
	t.Helper()
	program := findBrowser(t, "Firefox", "PARLEY_TEST_FIREFOX", "firefox-esr", "firefox")
	profile := harness.TempDir(t)
	harness.Check(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_HEADLESS_WIDTH=1440", "MOZ_HEADLESS_HEIGHT=900")
	// Its child processes inherit this pipe, so Wait returns only when none can still write to the profile.
	cmd.Stderr, cmd.WaitDelay = io.Discard, harness.Patience
	harness.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's end has killed it.

	f := &firefox{t: t}
	harness.Eventually(t, "Firefox to listen", func() bool {
		port, err := os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		if err == nil && len(port) > 0 {
			f.conn, _ = new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		return f.conn != nil
	})
	t.Cleanup(func() { f.conn.Close() })
	f.in = bufio.NewReader(f.conn)
	f.receive(new(any)) // the greeting
	f.must("NewSession", object{})
	return f
}

type object = map[string]any

// receive reads a message, which is its length, a colon and JSON.
func (f *firefox) receive(message any) {
	f.t.Helper()
	harness.Check(f.t, f.conn.SetDeadline(time.Now().Add(harness.Patience)))
	var length int64
	_, err := fmt.Fscanf(f.in, "%d:", &length)
	harness.Check(f.t, err)
	harness.Check(f.t, json.NewDecoder(io.LimitReader(f.in, length)).Decode(message))
}

// send returns a command's value, or else its failure.
func (f *firefox) send(command string, params object) (value any, failure object) {
	f.t.Helper()
	message, err := json.Marshal([]any{0, 1, "WebDriver:" + command, params})
	harness.Check(f.t, err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(message), message)
	harness.Check(f.t, err)
	var result struct{ Value any }
	f.receive(&[]any{new(int), new(int), &failure, &result})
	return result.Value, failure
}

func (f *firefox) must(command string, params object) any {
	f.t.Helper()
	value, failure := f.send(command, params)
	if failure != nil {
		f.t.Fatalf("%s: %v", command, failure["message"])
	}
	return value
}

// until repeats a script until done accepts its value.
func (f *firefox) until(done func(any) bool, expression string, values ...any) {
	f.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(20 * time.Millisecond) {
		value, failure := f.send("ExecuteScript", object{"script": "return eval(arguments[0])", "args": []string{script(expression, values...)}})
		if done(value) {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("never true: %s with %.200q (%v)\n%.3000s", expression, values, failure["message"], f.must("ExecuteScript", object{"script": "return document.body.innerText"}))
		}
	}
}

func (f *firefox) open(link string) {
	f.t.Helper()
	f.must("Navigate", object{"url": link})
}

func (f *firefox) await(expression string, values ...any) {
	f.t.Helper()
	f.until(func(value any) bool { return value == true }, "Boolean("+expression+")", values...)
}

func (f *firefox) see(selector string, texts ...string) {
	f.t.Helper()
	for _, text := range append(texts, "") {
		f.await("shown(%s, %s).length", selector, text)
	}
}

// click tries again while the element is absent, covered or replaced.
func (f *firefox) click(selector, text string) {
	f.t.Helper()
	f.until(func(value any) bool {
		element, _ := value.(object)
		for _, id := range element {
			_, failure := f.send("ElementClick", object{"id": id})
			return failure == nil
		}
		return false
	}, "shown(%s, %s)[0]", selector, text)
}

// press types text, in which "\r" is Enter.
func (f *firefox) press(text string) {
	f.t.Helper()
	var keys []object
	for _, key := range strings.ReplaceAll(text, "\r", "\ue007") {
		keys = append(keys, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	f.must("PerformActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": keys}}})
}
