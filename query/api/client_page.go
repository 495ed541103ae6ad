package api

import "net/url"

// PageLink returns an address of the web page. It holds no credentials.
func (c *Client) PageLink(params url.Values) string {
	page := *c.base
	page.User = nil
	return page.String() + "/?" + params.Encode()
}
