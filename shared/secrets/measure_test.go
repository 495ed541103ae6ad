package secrets_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"parley/shared/secrets"
)

// BenchmarkGoInstallation scans each text file of the Go installation, or of the directory in
// PARLEY_SECRETS_CORPUS, as the JSON string that a tool's result would be. With -v it lists
// what it finds, for a reader to judge.
func BenchmarkGoInstallation(b *testing.B) {
	root := os.Getenv("PARLEY_SECRETS_CORPUS")
	if root == "" {
		out, err := exec.Command("go", "env", "GOROOT").Output()
		if err != nil {
			b.Fatal(err)
		}
		root = strings.TrimSpace(string(out))
	}
	var texts [][]byte
	var size, found int
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, path))
		if err != nil || !utf8.Valid(content) {
			return err
		}
		text, _ := json.Marshal(string(content))
		texts, size = append(texts, text), size+len(content)
		for _, m := range secrets.Default().Find(text) {
			found++
			b.Log(m.Rule, m.Fingerprint, path)
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		for _, text := range texts {
			secrets.Default().Find(text)
		}
	}
	b.ReportMetric(float64(len(texts)), "files")
	b.ReportMetric(float64(size)/1e6, "MB")
	b.ReportMetric(float64(found), "findings")
}
