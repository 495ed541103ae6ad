// Package secretstest makes up keys when a test runs, so that no file holds one that a scanner would report.
package secretstest

import (
	"crypto/sha256"
	"encoding/pem"
	"math/rand/v2"
)

const alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// Letters returns letters of an alphabet, which are the same for the same seed.
func Letters(seed, alphabet string, length int) string {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed))))
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(letters)
}

// Random is Letters of letters and digits.
func Random(seed string, length int) string { return Letters(seed, alphanumeric, length) }

// GitHub returns a key of the rule github-pat.
func GitHub(seed string) string { return "ghp_" + Random("github "+seed, 36) }

// AWS returns a key of the rule aws-access-token.
func AWS(seed string) string {
	return "AKIA" + Letters("aws "+seed, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)
}

// Anthropic returns a key of the rule anthropic-api-key.
func Anthropic(seed string) string { return "sk-ant-api03-" + Random("anthropic "+seed, 93) + "AA" }

// Google returns a key of the rule gcp-api-key.
func Google(seed string) string { return "AIza" + Random("google "+seed, 35) }

// PrivateKey returns a PEM block of the rule private-key, with a last line that is short.
func PrivateKey(seed string) string {
	content := make([]byte, 250)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte("pem " + seed))).Read(content) // It cannot fail.
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: content}))
}
