package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"parley/query/internal/cli/terminal"
	"parley/shared/audit"
	"parley/shared/store/connect"
)

// checkIngestIsGuarded keeps sign-on from seeming to cover ingest, which takes only tokens.
// It does so despite --allow-anonymous, which one who wants sign-on cannot mean.
func (c *upCommand) checkIngestIsGuarded() error {
	if c.setting("oidc-issuer") == "" || c.setting("tokens-file") != "" {
		return nil
	}
	for _, a := range [][2]string{{"--ingest-http-addr", c.otlpAddr}, {"--grpc-addr", c.grpcAddr}} {
		if addr, err := net.ResolveTCPAddr("tcp", a[1]); err == nil && !addr.IP.IsLoopback() {
			return withHint(fmt.Errorf("%s %s is beyond loopback, and sign-on guards only reads, so anyone could push", a[0], a[1]),
				"Give a --tokens-file, with the rules for readers and a token from 'parley token new --can push'.")
		}
	}
	return nil
}

// chooseAuditLog keeps the audit log off the terminal, unless there is no place for a file.
func (c *upCommand) chooseAuditLog() {
	if c.setting("audit-log") != "" {
		return
	}
	path, err := defaultAuditLog(c.store)
	if err == nil {
		_, err = audit.Open(path, "parley", nil)
	}
	if err == nil {
		err = c.passed.Set("audit-log", path)
	}
	if err != nil {
		fmt.Fprintln(c.log, "parley: the audit log goes to standard error:", terminal.SafeLine(err.Error()))
	}
}

func defaultAuditLog(location string) (string, error) {
	store := connect.Defaults(location)
	if path, ok := store.SQLitePath(); ok {
		return strings.TrimSuffix(path, filepath.Ext(path)) + ".audit.jsonl", nil
	}
	home, err := os.UserHomeDir()
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" && err != nil {
		return "", err
	}
	dir := filepath.Join(cmp.Or(state, filepath.Join(home, ".local", "state")), "parley")
	return filepath.Join(dir, "audit.jsonl"), os.MkdirAll(dir, 0o700)
}

// accessLines are the greeting's lines on who may do what, and where that is recorded.
func (c *upCommand) accessLines() string {
	lines := "\n  Audit log         " + terminal.SafeLine(cmp.Or(c.setting("audit-log"), "standard error"))
	if c.setting("oidc-issuer") == "" {
		return lines
	}
	lines += "\n  Sign-on           " + terminal.SafeLine(c.setting("oidc-issuer"))
	if c.setting("tokens-file") == "" {
		return lines + ", but nobody can read until a --tokens-file has rules"
	}
	return lines + ", for the page; senders and commands need a token"
}
