/** Runs inside the page, from its source text: it can use nothing from outside its own body. */
export function createTraits() {
  const TAG_ROLES: Record<string, string> = {
    ...{ article: "article", aside: "complementary", button: "button", canvas: "canvas", dialog: "dialog" },
    ...{ fieldset: "group", footer: "footer", form: "form", header: "header", iframe: "iframe", img: "img" },
    ...{ li: "listitem", main: "main", nav: "navigation", ol: "list", option: "option", progress: "progressbar" },
    ...{ select: "combobox", summary: "button", table: "table", td: "cell", textarea: "textbox" },
    ...{ th: "columnheader", tr: "row", ul: "list", video: "video", meter: "meter" },
  };
  const INPUT_ROLES: Record<string, string> = {
    ...{ button: "button", submit: "button", reset: "button", image: "button", file: "button", color: "button" },
    ...{ checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton", search: "searchbox" },
  };
  const FIELD = /^(textbox|searchbox|spinbutton|slider|combobox)$/;
  const PRESSABLE = /^(button|link|checkbox|radio|switch|tab|option|treeitem|menuitem\w*|clickable)$/;

  const tidy = (text: string | null | undefined): string => (text ?? "").slice(0, 10_000).replace(/\s+/g, " ").trim();
  const isField = (element: Element): element is HTMLInputElement =>
    /^(input|textarea|select)$/.test(element.localName);

  function roleOf(element: Element, looksClickable: boolean): string {
    const tag = element.localName;
    const stated = /[a-z]{1,30}/.exec(element.getAttribute("role") ?? "")?.[0];
    if (stated && !/^(none|presentation|generic)$/.test(stated)) return stated;
    if (tag === "input") return INPUT_ROLES[(element as HTMLInputElement).type] ?? "textbox";
    if (tag === "a" && element.hasAttribute("href")) return "link";
    if (/^h[1-6]$/.test(tag)) return "heading";
    if (/^(|true|plaintext-only)$/.test(element.getAttribute("contenteditable") ?? "false")) return "textbox";
    const role = stated || !Object.hasOwn(TAG_ROLES, tag) ? "" : (TAG_ROLES[tag] as string);
    const isClickable =
      tag !== "label" &&
      (looksClickable || (element as HTMLElement).onclick !== null || element.hasAttribute("onclick"));
    if (isClickable && /^(listitem|article|img|)$/.test(role)) return "clickable";
    return role || (tag === "svg" && element.getBoundingClientRect().width > 64 ? "img" : "");
  }

  function textAround(label: Node, control: Element): string {
    if (label === control) return "";
    if (!label.contains(control)) return label.textContent ?? "";
    return [...label.childNodes].map((child) => textAround(child, control)).join("");
  }

  /** What names it apart from its content. */
  function labelOf(element: Element, labels: readonly Element[]): string {
    const root = element.getRootNode() as Document;
    const named = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const input = element as HTMLInputElement;
    return (
      tidy(named.map((id) => root.getElementById(id)?.textContent ?? "").join(" ")) ||
      tidy(element.getAttribute("aria-label")) ||
      tidy(labels.map((label) => textAround(label, element)).join(" ")) ||
      tidy(element.getAttribute("alt")) ||
      (element.localName === "input" && /^(button|submit|reset)$/.test(input.type)
        ? tidy(input.value || input.type)
        : "") ||
      (element.localName === "svg" ? tidy(element.querySelector("title")?.textContent) : "")
    );
  }

  function contentOf(element: Element, role: string): string {
    if (element.localName === "select") {
      return tidy([...(element as HTMLSelectElement).selectedOptions].map(({ label }) => label).join(", "));
    }
    if (/^(progress|meter)$/.test(element.localName)) return String((element as HTMLProgressElement).value);
    if (!FIELD.test(role)) return "";
    if (!isField(element)) return tidy(element.getAttribute("aria-valuenow") ?? element.textContent);
    return element.type === "password" ? "•".repeat(Math.min(element.value.length, 8)) : tidy(element.value);
  }

  function statesOf(element: Element, role: string, isFocused: boolean): string[] {
    const aria = (name: string): string | null => element.getAttribute(`aria-${name}`);
    const input = element as HTMLInputElement;
    const isTickable = /checkbox|radio$|switch/.test(role);
    const ticked =
      element.localName === "input" ? String(input.indeterminate ? "mixed" : input.checked) : aria("checked");
    const expanded =
      element.localName === "summary" ? String(element.parentElement?.hasAttribute("open")) : aria("expanded");
    const states = [
      (aria("disabled") === "true" || element.matches(":disabled")) && "disabled",
      isTickable && (ticked === "true" ? "checked" : ticked === "mixed" ? "mixed" : "unchecked"),
      (aria("selected") === "true" || (element as HTMLOptionElement).selected === true) && "selected",
      expanded && (expanded === "true" ? "expanded" : "collapsed"),
      aria("pressed") === "true" && "pressed",
      (aria("current") ?? "false") !== "false" && "current",
      (aria("required") === "true" || input.required === true) && "required",
      input.readOnly === true && "readonly",
      (aria("invalid") === "true" || (isField(element) && element.matches(":user-invalid"))) && "invalid",
      isFocused && "focused",
    ];
    return states.filter((state): state is string => Boolean(state));
  }

  function idOf(element: Element): string {
    const names = ["data-testid", "data-test-id", "data-test", "data-cy", "id"];
    return element.hasAttributes() ? tidy(names.map((name) => element.getAttribute(name)).find(Boolean)) : "";
  }

  /** What is drawn inside it, through shadow roots, slots and frames of the same origin. */
  function childrenOf(element: Element): Iterable<Node> {
    if (element.localName === "iframe") {
      const body = (element as HTMLIFrameElement).contentDocument?.body;
      return body ? [body] : [];
    }
    if (/^(textarea|canvas|video|progress|meter)$/.test(element.localName)) return [];
    if (element.localName === "details" && !element.hasAttribute("open")) return element.children;
    const slotted = element.localName === "slot" ? (element as HTMLSlotElement).assignedNodes() : [];
    return slotted.length > 0 ? slotted : (element.shadowRoot ?? element).childNodes;
  }

  function focused(): Element | null {
    let active = document.activeElement;
    for (;;) {
      const inner =
        active?.shadowRoot?.activeElement ?? (active as HTMLIFrameElement | null)?.contentDocument?.activeElement;
      if (!inner) return active?.localName === "body" ? null : active;
      active = inner;
    }
  }

  return {
    ...{ tidy, isField, roleOf, labelOf, contentOf, statesOf, idOf, childrenOf, focused },
    isPressable: (role: string): boolean => PRESSABLE.test(role),
    isInteractive: (role: string): boolean => PRESSABLE.test(role) || FIELD.test(role),
  };
}

export type Traits = ReturnType<typeof createTraits>;
