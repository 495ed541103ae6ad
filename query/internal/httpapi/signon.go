package httpapi

import (
	"html/template"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"parley/shared/audit"
	"parley/shared/auth"
)

const (
	loginPath    = "/auth/login"
	callbackPath = "/auth/callback"
	// againKey holds the page's address to try again from, in the echo.Context of a sign-in.
	againKey = "again"
)

// signInURL is empty without sign-on.
func (s *Server) signInURL() string {
	if s.SignOn == nil {
		return ""
	}
	return s.SignOn.Page() + loginPath[1:]
}

// browsing prepares a route to which a browser is sent, with a code in its address.
func (s *Server) browsing(c echo.Context) *request {
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	c.Response().Header().Set(echo.HeaderReferrerPolicy, "no-referrer")
	c.Set(againKey, s.SignOn.Page())
	return s.newRequest(c, audit.SignIn)
}

func (s *Server) login(c echo.Context) error {
	s.browsing(c)
	provider, again, err := s.SignOn.Begin(c.Response(), c.Request())
	if c.Set(againKey, again); err != nil {
		return err
	}
	return c.Redirect(http.StatusFound, provider)
}

func (s *Server) callback(c echo.Context) error {
	r := s.browsing(c)
	id, address, err := s.SignOn.Finish(c.Response(), c.Request())
	if c.Set(againKey, address); err != nil {
		return err
	}
	// Someone without rights gets a session too: the page says why, and a new rule applies at once.
	r.caller, _ = s.Guard.Admit(*id, auth.IssuerToken, auth.Usage)
	if err := s.Gate.CheckPerson(id); err != nil {
		return err
	}
	if err := r.writeLine(r.event, http.StatusSeeOther); err != nil {
		return err
	}
	s.SignOn.StartSession(c.Response(), *id, s.Guard.NamesGroup)
	return c.Redirect(http.StatusSeeOther, address)
}

func (s *Server) logout(c echo.Context) error {
	r := s.newRequest(c, audit.SignOut)
	id, err := s.SignOn.SignOut(c.Response(), c.Request())
	if id != nil {
		r.caller, _ = s.Guard.Admit(*id, auth.Cookie, auth.Usage)
	}
	if err != nil {
		return err
	}
	// The browser's cache holds what was read.
	c.Response().Header().Set("Clear-Site-Data", `"cache"`)
	// A log that fails must not keep anyone signed in.
	if err := r.writeLine(r.event, http.StatusNoContent); err != nil {
		s.logFailure(c, err, "a sign-out is not in the audit log")
	}
	return c.NoContent(http.StatusNoContent)
}

var failedSignIn = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Not signed in · Parley</title>
<link rel="icon" href="../assets/icon.svg">
<link rel="stylesheet" href="../assets/app.css">
<main class="centred"><div class="card sign-in">
<h1>You are not signed in</h1>
<p role="alert">{{.Cause}}</p>
<a class="button primary" href="{{.Again}}">Back to Parley</a>
</div></main>
`))

// refuseSignIn answers a person, where other routes answer a program.
func refuseSignIn(c echo.Context, p problem, again string) {
	cause := strings.TrimPrefix(strings.TrimPrefix(p.detail, "forbidden: "), "unauthenticated: ")
	var page strings.Builder
	_ = failedSignIn.Execute(&page, map[string]string{"Cause": strings.ToUpper(cause[:1]) + cause[1:] + ".", "Again": again}) // Strings cannot fail.
	c.Response().Header().Set(echo.HeaderContentSecurityPolicy, "default-src 'none'; style-src 'self'; img-src 'self'; frame-ancestors 'none'")
	_ = c.HTML(p.status, page.String()) // If this fails the caller has gone.
}
