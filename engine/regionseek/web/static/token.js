// The form that asks for the token. The address keeps the search that was asked for, and never the secret.

const form = document.querySelector("form");
const WRONG = "That token is wrong. A server makes a new one each time it starts, unless it is given one.";

function complain(text) {
  document.getElementById("complaint").textContent = text;
  form.token.select();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  try {
    const response = await fetch(`/?${new URLSearchParams({ token: form.token.value })}`);
    if (response.ok) location.reload();
    else complain(WRONG);
  } catch {
    complain("The server does not answer. Check that regionseek serve is still running.");
  }
};

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  complain(WRONG);
}
