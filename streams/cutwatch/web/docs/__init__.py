"""The API's reference: what each field means, and the page that shows it."""
