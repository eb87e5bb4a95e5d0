// Runs before the first paint: takes the token out of the address, and applies the chosen theme.
{
  const address = new URL(location.href), token = address.searchParams.get("token");
  // Only the server's word counts, or any link could replace the token with a wrong one.
  if (token && document.documentElement.dataset.signedIn === "") localStorage.token = token;
  address.searchParams.delete("token");
  if (token) history.replaceState(null, "", address);
  if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
}
