package access_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const (
	repository     = "../../.."
	storePackage   = "parley/shared/store"
	accessPackage  = "parley/query/internal/access"
	servicePackage = "parley/query/cmd/parley-query"
)

// parsePackage returns the files of a package in this repository, without its tests.
func parsePackage(t *testing.T, path string) (files []*ast.File) {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(repository, strings.TrimPrefix(path, "parley/"), "*.go"))
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

func storeInterfaces(t *testing.T) map[string]bool {
	names := map[string]bool{}
	for _, file := range parsePackage(t, storePackage) {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				_, names[spec.Name.Name] = spec.Type.(*ast.InterfaceType)
			}
		}
	}
	return names
}

// storeUses returns the store's interfaces that a file names, and the packages under
// the store that it imports.
func storeUses(file *ast.File, interfaces map[string]bool) (uses []string) {
	storeName := ""
	for _, spec := range file.Imports {
		switch path, _ := strconv.Unquote(spec.Path.Value); {
		case path == storePackage && spec.Name != nil:
			storeName = spec.Name.Name
		case path == storePackage:
			storeName = "store"
		case strings.HasPrefix(path, storePackage+"/"):
			uses = append(uses, path)
		}
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok && name.Name == storeName && interfaces[selector.Sel.Name] {
				uses = append(uses, "store."+selector.Sel.Name)
			}
		}
	}
	return uses
}

func TestOnlyAccessHoldsTheStore(t *testing.T) {
	interfaces := storeInterfaces(t)
	uses := map[string][]string{}
	var visit func(path string)
	visit = func(path string) {
		if _, seen := uses[path]; seen || !strings.HasPrefix(path, "parley/query/") {
			return
		}
		uses[path] = nil
		for _, file := range parsePackage(t, path) {
			uses[path] = append(uses[path], storeUses(file, interfaces)...)
			for _, spec := range file.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				visit(imported)
			}
		}
	}
	visit(servicePackage)

	if !strings.Contains(strings.Join(uses[accessPackage], " "), "store.Reader") {
		t.Fatalf("the check does not even see that access holds the store; it found %v", uses)
	}
	for path, found := range uses {
		if len(found) > 0 && path != accessPackage && path != servicePackage {
			t.Errorf("%s uses %v; a read must go through an access.Reader", path, found)
		}
	}
}

func TestTheServiceImportsNothingOfTheTool(t *testing.T) {
	seen := map[string]bool{}
	for todo := []string{servicePackage}; len(todo) > 0; todo = todo[1:] {
		for _, file := range parsePackage(t, todo[0]) {
			for _, spec := range file.Imports {
				switch path, _ := strconv.Unquote(spec.Path.Value); {
				case strings.HasPrefix(path, "parley/query/internal/cli"):
					t.Errorf("%s imports %s", todo[0], path)
				case strings.HasPrefix(path, "parley/") && !seen[path]:
					seen[path], todo = true, append(todo, path)
				}
			}
		}
	}
}
