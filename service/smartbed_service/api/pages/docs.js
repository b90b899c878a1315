const docs = document.getElementById("docs");

SwaggerUIBundle({
  url: "/openapi.json",
  domNode: docs,
  validatorUrl: null,
  requestInterceptor(request) {
    request.headers["X-CSRF-Token"] = docs.dataset.csrfToken;
    return request;
  },
});
