"use strict";
const data = JSON.parse(document.getElementById("questions").textContent);
const [filters, list, count, more] = ["filters", "list", "count", "more"].map((id) => document.getElementById(id));
const PAGE = 20;
const letter = (index) => String.fromCharCode(65 + index);

// Children are appended as text or as nodes, and never parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const outcomes = {
  "wrong": (_, answer) => answer.correct === false,
  "confidently wrong": (item, answer) =>
    answer.correct === false &&
    (answer.model === data.routed ? item.confidently_wrong && !item.routing.sent : answer.confidence >= data.confident),
  "right": (_, answer) => answer.correct === true,
  "answers differ": (item, answer) => item.answers.some((other) => other.answer !== answer.answer),
  "truncated": (_, answer) => answer.outcome === "truncated",
  "refused": (_, answer) => answer.outcome === "refused",
  "unparseable": (_, answer) => answer.outcome === "unparseable",
  "empty": (_, answer) => answer.outcome === "empty",
  "deferred": (_, answer) => answer.accepted === false,
  "sent to the resolver": (item) => item.routing?.sent,
};

function matches(item, wanted) {
  const text = [item.question_id, item.group_id, item.video, item.question, ...(item.options ?? [])].join("\n");
  return (
    text.toLowerCase().includes(wanted.search.trim().toLowerCase()) &&
    ["task", "split"].every((field) => !wanted[field] || item[field] === wanted[field]) &&
    item.answers.some(
      (answer) =>
        (!wanted.model || answer.model === wanted.model) && (!wanted.outcome || outcomes[wanted.outcome](item, answer)),
    )
  );
}

function probabilities(item) {
  const letters = item.probabilities[0][0].map((_, index) => letter(index));
  const headings = letters.map((name) => element("th", name === item.gold ? "right" : "", name));
  const table = element("table", "heat", element("tr", "", element("th", "text", "Model"), element("th", "text", "View"), ...headings));
  data.models.forEach((model, m) =>
    data.views.forEach((view, v) => {
      const cells = item.probabilities[m][v].map((p) => {
        const cell = element("td", "", p < 0 ? "n/a" : (p / 1000).toFixed(3));
        cell.style.background = `rgba(11, 98, 196, ${Math.max(p, 0) / 2200})`;
        return cell;
      });
      table.append(element("tr", "", element("td", "text", v ? "" : model), element("td", "text", view), ...cells));
    }),
  );
  return element("div", "scroll", table);
}

function body(item) {
  const parts = [element("p", "note", [item.video ?? item.group_id, item.task, item.split].filter(Boolean).join(" · "))];
  if (item.options) {
    const options = item.options.map((text, index) => element("li", letter(index) === item.gold ? "right" : "", text));
    parts.push(element("ol", "options", ...options));
  }
  for (const { model, confidence, score, accepted } of item.answers.filter((answer) => "score" in answer)) {
    const fate = accepted === null ? "" : accepted ? ", accepted" : ", deferred";
    parts.push(element("p", "note", `${model}: confidence ${confidence.toFixed(3)}, score ${score.toFixed(3)}${fate}`));
  }
  if (item.probabilities) parts.push(probabilities(item));
  for (const { model, answer, outcome, text, thinking } of item.answers.filter((answer) => "text" in answer)) {
    parts.push(element("p", "note", `${model}: ${answer ? `read as ${answer}` : outcome}`));
    if (thinking) parts.push(element("pre", "thinking", thinking));
    if (text) parts.push(element("pre", "", text));
  }
  if (item.routing) {
    const { first, sent, resolver } = item.routing;
    const second = sent ? `The resolver: ${resolver ?? "no letter"}.` : "Not sent to the resolver.";
    parts.push(element("p", "", `First: ${first.map((name) => name ?? "no letter").join(", ")}. ${second}`));
  }
  for (const { slot, text } of item.replies ?? []) parts.push(element("p", "note", slot), element("pre", "", text));
  return parts;
}

function card(item) {
  const marks = item.answers.map(({ model, answer, correct, outcome = "none" }) =>
    correct === null
      ? element("span", "mark", `${model}: ${answer ?? outcome}`)
      : element("span", correct ? "mark right" : "mark wrong", `${model}: ${answer ?? outcome} ${correct ? "✓" : "✗"}`),
  );
  if (item.gold) marks.unshift(element("span", "mark", `gold: ${item.gold}`));
  const summary = element("summary", "", element("code", "", item.question_id), " ", item.question ?? "", element("div", "", ...marks));
  if (item.thumbnail) {
    const image = element("img", "strip");
    Object.assign(image, { src: `data:image/jpeg;base64,${item.thumbnail}`, alt: "Four frames of the clip" });
    summary.append(image);
  }
  return element("details", "question", summary, ...body(item));
}

let found = [];

function showMore() {
  list.append(...found.slice(list.childElementCount, list.childElementCount + PAGE).map(card));
  more.hidden = list.childElementCount === found.length;
}

function refresh() {
  const wanted = Object.fromEntries(new FormData(filters));
  found = data.questions.filter((item) => matches(item, wanted));
  count.textContent = `${found.length} of ${data.questions.length} questions`;
  list.replaceChildren();
  showMore();
}

const distinct = (values) => [...new Set(values)].filter(Boolean).sort();
const choices = {
  outcome: Object.keys(outcomes).filter((name) => data.questions.some((item) => item.answers.some((a) => outcomes[name](item, a)))),
  model: distinct(data.questions.flatMap((item) => item.answers.map((answer) => answer.model))),
  task: distinct(data.questions.map((item) => item.task)),
  split: distinct(data.questions.map((item) => item.split)),
};
for (const [name, values] of Object.entries(choices)) {
  for (const value of values) filters.elements[name].add(new Option(value, value));
}
filters.addEventListener("input", refresh);
filters.addEventListener("change", (event) => event.target.type !== "search" && refresh());
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
refresh();
