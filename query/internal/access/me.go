package access

import "parley/query/api"

// Me says who the caller is, and what that means for secrets.
func (r *Reader) Me() api.Me {
	return api.Me{Name: r.grant.Name, Masking: r.rules != nil, CanReveal: r.CanReveal()}
}
