package config

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// placeholder spares what a real password may look like, such as $uperb1 or a${b}c.
var placeholder = regexp.MustCompile(`\$\{[A-Z_]{2}.*\}|\$\([A-Z_]{2}\w*\)|\{\{ .* \}\}|^(` + strings.Join([]string{
	`\$\{.*\}`, `\$\(.*\)`, `\{\{.*\}\}`, `<[\w .:/#-]+>`, `%\w+%`, `…`, `\.\.\.`,
	`\$[A-Z_][A-Z0-9_]*`, `\$[a-z_]+`, `\$[A-Za-z]*(Token|Secret|Password|Key)`, `\$env:\w+`,
	`[A-Z_]*(TOKEN|SECRET|PASSWORD)[A-Z_]*`, "`.*`", `(op|vault)://.*`, `ENC\[.*\]`,
}, "|") + `)$`)

// CheckSecret refuses a token or a password that is text which a shell, a template or a
// person should have replaced. Anyone could guess it. The error does not quote it.
func CheckSecret(secret string) error {
	if placeholder.MatchString(strings.TrimSpace(secret)) {
		return errors.New("is a placeholder that nothing has filled in; Parley expands no variable or template, so give the secret itself")
	}
	return nil
}

var (
	secretFlag    = regexp.MustCompile(`(^|-)(token|password|api-key|client-secret)$`)
	passwordInURL = regexp.MustCompile(`^https?://[^:/]*:(.*)@`)
)

// secretOf returns the token or the password that a setting holds, if any.
func secretOf(f *pflag.Flag) string {
	if secretFlag.MatchString(f.Name) {
		return f.Value.String()
	}
	if found := passwordInURL.FindStringSubmatch(f.Value.String()); found != nil {
		return found[1]
	}
	return ""
}
