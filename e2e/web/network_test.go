package web

// setNetwork is "up", "down", or "slow", in which the page's requests wait until it is up again.
func (p *page) setNetwork(state string) {
	p.t.Helper()
	eval[bool](p, `((state) => {
		window.realFetch ??= fetch;
		window.waiting ??= [];
		window.fetch = {
			up: realFetch,
			down: () => Promise.reject(new TypeError("Failed to fetch")),
			slow: (...request) => new Promise((go) => waiting.push(go)).then(() => realFetch(...request)),
		}[state];
		for (const go of state === "up" ? waiting.splice(0) : []) go();
		return true;
	})(%s)`, state)
}

// poll has the page look for news until it shows some, without waiting for its own pace.
func (p *page) poll(selector, text string) {
	p.t.Helper()
	p.await(`shown(%s, %s).length || !dispatchEvent(new Event("online"))`, selector, text)
}
