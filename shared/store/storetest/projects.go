package storetest

import (
	"slices"

	"parley/shared/store"
)

func testProjects(x *fixture) {
	ctx := x.Context()
	var projects []store.Project
	for _, p := range [][2]string{{"a", "shop"}, {"b", "shop"}, {"c", "配\x00"}} {
		projects = append(projects, store.Project{SessionKey: x.seqKey(p[0], 0).SessionKey, Name: p[1], Clues: []store.Clue{{Rank: 1, Seq: 2, Row: 3, Digest: "d", Text: "/" + p[1]}}})
	}
	versions, err := x.w.PutProjects(ctx, projects)
	x.ok(err)
	again, err := x.w.PutProjects(ctx, projects[:1])
	x.ok(err)
	x.equal("a second creation", again, []store.Version{""})
	projects[2].Version = versions[2]
	absent := x.seqKey("absent", 0).SessionKey
	got, err := x.r.GetProjects(ctx, []store.SessionKey{absent, projects[2].SessionKey})
	x.ok(err)
	x.equal("projects", got, []store.Project{{SessionKey: absent}, projects[2]})

	names := each(all(x, x.r.ProjectNames(ctx, x.scope())), func(p store.Project) string { return p.Instance + " " + p.Name })
	slices.Sort(names)
	x.equal("names", names, []string{"i shop", "i 配\x00"})
	inShop := func() []store.SessionKey {
		return all(x, x.r.ProjectSessions(ctx, x.scope(), []string{"shop", "other"}))
	}
	x.equal("sessions", inShop(), []store.SessionKey{projects[0].SessionKey, projects[1].SessionKey})
	x.ok(x.w.DeleteSessionFiles(ctx, x.session("i", "a")))
	x.equal("sessions after a removal", inShop(), []store.SessionKey{projects[1].SessionKey})
}
