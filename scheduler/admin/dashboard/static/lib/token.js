// The admin token is kept for the tab, or for the device if the viewer asks.

// Two clusters can share an origin under different prefixes.
const key = `solocron.token ${new URL("..", import.meta.url).pathname}`;

export const token = () => sessionStorage.getItem(key) ?? localStorage.getItem(key);

export function keepToken(value, onDevice) {
  forgetToken();
  (onDevice ? localStorage : sessionStorage).setItem(key, value);
}

export function forgetToken() {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
}

/** Takes the token from a #token= link, and out of the address bar and the tab's history. */
export function takeTokenFromLink() {
  const [, value] = location.hash.match(/^#token=(.*)$/s) ?? [];
  if (value === undefined) return false;
  history.replaceState(null, "", "#/overview");
  // A plus sign is part of a base64 token, not a space.
  keepToken(new URLSearchParams(`token=${value.replaceAll("+", "%2B")}`).get("token"));
  return true;
}
