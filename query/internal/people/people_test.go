package people_test

import (
	"slices"
	"strings"
	"testing"

	"parley/query/internal/people"
	"parley/shared/store"
)

func TestTheMostExactGlobWinsInAnyOrder(t *testing.T) {
	entries := []string{
		`- {name: Ann@example.com, team: Payments, instances: ["ann@*", "desk-7"]}`,
		`- {name: anna@example.com, team: "payments ", instances: ["ann@shared", "desk-7*"]}`,
		`- {name: builds, instances: ["*@ci-*", "*@lab"]}`,
		`- {name: bob, instances: ["bob@* "]}`,
		`- {name: bot, services: [support]}`,
		`- {name: lead, team: payments}`,
		`- {name: gone, instances: []}`,
		`- {name: tie, instances: ["*@box"]}`,
	}
	for range 2 {
		slices.Reverse(entries)
		d, err := people.Parse([]byte("\uFEFFpeople:\r\n" + strings.Join(entries, "\r\n")))
		if err != nil {
			t.Fatal(err)
		}
		for sender, want := range map[string]string{
			"s ann@laptop": "Ann@example.com", "s ann@shared": "anna@example.com", "s desk-7": "Ann@example.com", "s desk-70": "anna@example.com",
			"s ann@ci-1": "", "s zoe@ci-1": "builds", "support 1f3a": "bot", "support bob@x": "bob",
			"s bob@box": "", "s Ann@laptop": "", "s stranger": "",
		} {
			service, instance, _ := strings.Cut(sender, " ")
			for range 2 {
				got := ""
				if p := d.Of(store.Sender{Service: service, Instance: instance}); p != nil {
					got = p.Name
				}
				if got != want {
					t.Errorf("%s is of %q, want %q", sender, got, want)
				}
			}
		}
		if ann, lead := d.Named("ANN@example.com"), d.Named("lead"); ann.Team != lead.Team {
			t.Errorf("%q and %q are two teams", ann.Team, lead.Team)
		}
	}
}

func TestANameThatOnlyLooksLikeAPersonsIsNotTheirs(t *testing.T) {
	d, err := people.Parse([]byte("people: [{name: kim@example.com}]"))
	if err != nil || d.Named("\u212aim@example.com") != nil || d.Named("") != nil || d.Named("Kim@example.com") == nil {
		t.Error("the Kelvin sign, or no name, passes for Kim", err)
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":            "the file is empty",
		"persons: []": `want the key "people"`,
		`people: [{name: a, instances: ["x, y"]}]`:                       "its own quotes",
		"people: [{team: a}]":                                            "name is missing",
		"people: [{name: a, instance: [x]}]":                             `unknown key "instance"`,
		"people: [{name: a, instances: x@*}]":                            "want a list",
		"people: [{name: a, left: soon}]":                                "want true or false",
		"people: [{name: a, team: (Deleted)}]":                           "cannot name a person or a team",
		"people:\n- name: a\n- name: A":                                  `line 3: "A" is given twice`,
		"people:\n- name: a\n  instances:\n  - *@x":                      "must be in quotes",
		"people: [{name: a, instances: [x]}, {name: b, instances: [x]}]": `already those of "a"`,
		"people: [{name: a, instances: [“x”]}]":                          "curly quotes",
	} {
		if _, err := people.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
