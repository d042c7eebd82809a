// Filters the questions of comparison.html and shows a page of them. Data is only ever set as text.
const PAGE_SIZE = 25;
const data = JSON.parse(document.getElementById("data").textContent);
const objects = document.getElementById("objects").content.children;
const form = document.querySelector("form");
const [previous, next] = document.querySelectorAll(".pages button");
let found = [];
let start = 0;

// A question has, for each model, a verdict for each seed: [kinds of error, answer, reply].
const isRight = (seeds) => 2 * seeds.filter(([errors]) => !errors.length).length > seeds.length;
const isWrong = (seeds) => seeds.length > 0 && !isRight(seeds);

function searchText(question) {
  const said = question.verdicts.flat().flatMap(([, answer, reply]) => [answer, reply]);
  const parts = [question.id, question.text, question.truth, question.program, ...said];
  return (question.searchText ??= parts.join("\n").toLowerCase());
}

function filter() {
  const chosen = (name) => (form.elements[name]?.value ? Number(form.elements[name].value) : null);
  const [right, wrong, kind] = ["right", "wrong", "kind"].map(chosen);
  const facets = Object.entries(data.facets)
    .map(([name, facet]) => [facet.of, chosen(name)])
    .filter(([, label]) => label !== null);
  const typed = form.elements.search.value.toLowerCase().matchAll(/"([^"]+)"|[^\s"]+/g);
  const terms = [...typed].map(([word, phrase]) => phrase ?? word);
  const blamed = ({ verdicts }) => (wrong === null ? verdicts.flat() : verdicts[wrong]);
  found = data.questions.filter(
    (question, at) =>
      facets.every(([of, label]) => of[at].includes(label)) &&
      (right === null || isRight(question.verdicts[right])) &&
      (wrong === null || isWrong(question.verdicts[wrong])) &&
      (kind === null || blamed(question).some(([errors]) => errors.includes(kind))) &&
      terms.every((term) => searchText(question).includes(term)),
  );
  show(0);
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function fact(name, className, ...children) {
  return [element("dt", "", name), element("dd", className, ...children)];
}

function verdictOf(name, [errors, answer, reply]) {
  const right = errors.length === 0;
  const label = right ? "Right" : errors.map((kind) => data.kinds[kind]).join(", ");
  const parts = [element("code", "", answer), " ", element("b", "", label)];
  if (reply) {
    parts.push(element("details", "", element("summary", "", reply), element("pre", "", reply)));
  }
  return fact(name, right ? "right" : "wrong", ...parts);
}

function card(question) {
  const facts = fact("True answer", "", element("code", "", question.truth));
  question.verdicts.forEach((seeds, model) => {
    for (const alike of Map.groupBy(seeds, (verdict) => JSON.stringify(verdict)).values()) {
      const share = seeds.length > 1 ? `, ${alike.length} of ${seeds.length} seeds` : "";
      facts.push(...verdictOf(data.models[model] + share, alike[0]));
    }
  });
  if (question.program) facts.push(...fact("True program", "", element("code", "", question.program)));
  if (question.scene !== null) {
    const icons = data.scenes[question.scene].map((name) => objects[name].cloneNode(true));
    facts.push(...fact("Scene", "", ...icons));
  }
  const about = element("p", "about", `${question.split} · question ${question.id}`);
  const article = element("article", "");
  if (question.picture !== null) {
    const src = `data:image/jpeg;base64,${data.pictures[question.picture]}`;
    article.append(Object.assign(new Image(), { src, alt: "The scene" }));
  }
  article.append(element("div", "", about, element("h2", "", question.text), element("dl", "", ...facts)));
  return article;
}

function show(first) {
  start = first;
  const page = found.slice(start, start + PAGE_SIZE);
  const main = document.querySelector("main");
  main.replaceChildren(...page.map(card));
  document.querySelector("output").value = found.length
    ? `${start + 1} to ${start + page.length} of ${found.length} questions`
    : "No question matches";
  previous.disabled = start === 0;
  next.disabled = start + PAGE_SIZE >= found.length;
  const hidden = document.querySelector("nav").offsetHeight - main.getBoundingClientRect().top;
  if (hidden > 0) scrollBy(0, -hidden);
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
previous.addEventListener("click", () => show(start - PAGE_SIZE));
next.addEventListener("click", () => show(start + PAGE_SIZE));
filter();
