package entityid

import "testing"

func TestIDsHaveTheFormThatClientsDecode(t *testing.T) {
	if got, want := Instance("Claude Code", "me@laptop"), "Q2xhdWRlIENvZGU=.1_bWVAbGFwdG9w"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnIDGivesItsNamesBack(t *testing.T) {
	for _, want := range [][2]string{{"a_b", "c"}, {"a", "b_c"}, {"团队.1", "~~~???"}} {
		service, instance, ok := ParseInstance(Instance(want[0], want[1]))
		if got := [2]string{service, instance}; !ok || got != want {
			t.Errorf("got %+v (%t), want %+v", got, ok, want)
		}
	}
}

func TestOtherIDsNameNothing(t *testing.T) {
	for _, id := range []string{"", "YQ==", "YQ==.0", "not base64.1", "YQ.1"} {
		if name := ParseService(id); name != "" {
			t.Errorf("%q names the service %q", id, name)
		}
		if service, instance, ok := ParseInstance(id + "_Yg=="); ok {
			t.Errorf("%q names the sender %q, %q", id, service, instance)
		}
	}
}
