const key = "parley.token";

export function token(): string | null {
  return sessionStorage.getItem(key) ?? localStorage.getItem(key);
}

/** Keeps the token for this tab or, if asked to remember it, for this browser. */
export function saveToken(value: string, remember: boolean) {
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(key, value);
}

export function forgetToken() {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
}
