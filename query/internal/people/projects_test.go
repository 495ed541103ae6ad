package people_test

import (
	"slices"
	"strings"
	"testing"

	"parley/query/internal/people"
)

func TestRulesRenameAndMergeProjectsInAnyOrder(t *testing.T) {
	entries := []string{
		`- {name: Shop, from: ["shop-*", " WebShop", "*-web"]}`,
		`- {name: admin, from: ["shop-admin*"]}`,
		`- {name: shop-api}`,
		`- {name: blog, from: ["blog*", ~, 2026, café]}`,
	}
	for range 2 {
		slices.Reverse(entries)
		d, err := people.Parse([]byte("\uFEFFprojects:\r\n" + strings.Join(entries, "\r\n")))
		if err != nil {
			t.Fatal(err)
		}
		for derived, want := range map[string]string{
			"shop": "Shop", "SHOP-v2": "Shop", "webshop": "Shop", "shop-admin-2": "admin", "shop-api": "shop-api",
			"~": "blog", "2026": "blog", "CAFE\u0301": "blog", "blog-web": "Shop", "Other": "Other", "": "",
		} {
			if got := d.Project(derived); got != want {
				t.Errorf("%q is %q, want %q", derived, got, want)
			}
		}
	}
	d, err := people.Parse([]byte(`{people: [{name: a}], projects: [{name: rest, from: ["*"]}]}`))
	if err != nil || d.Project("x") != "rest" || d.Project("") != "" {
		t.Error("* must take every project, and leave what has none", err)
	}
}

func TestAMistakeInAProjectIsNamed(t *testing.T) {
	for rules, want := range map[string]string{
		"{from: [a]}":                                  "the project at line 1: name is missing",
		"{name: a, form: [b]}":                         `unknown key "form"`,
		"{name: a, from: b}":                           "want a list",
		`{name: a, from: [""]}`:                        "none of them empty",
		`{name: a, from: ["b, c"]}`:                    "its own quotes",
		"{name: a, from: [/home/ann/a]}":               "is a path",
		"{name: (None)}":                               "choose another name",
		"{name: a}, {name: A}":                         "given twice",
		"{name: a, from: [x]}, {name: b, from: [X]}":   `already belongs to the project "a"`,
		"{name: a, from: [b]}, {name: b, from: [old]}": `already belongs to the project "a"`,
	} {
		if _, err := people.Parse([]byte("projects: [" + rules + "]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rules, err, want)
		}
	}
}
