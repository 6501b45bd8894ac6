import type { Glance, Element as Item, Screen } from "../../../domain/app/screen.ts";
import type { Traits } from "./page-traits.ts";

interface Edges {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

interface Surroundings {
  /** Where its frame lies on the screen. */
  frame: Edges;
  /** What its ancestors let be seen of it, and the same for an element that is positioned absolutely. */
  clip: Edges;
  absoluteClip: Edges;
  isUnderPointer: boolean;
  isTransparent: boolean;
  /** The box of a closed drop-down list, which stands for its options. */
  list: Edges | null;
}

interface Branch {
  item: Item;
  isInline: boolean;
  children: Branch[];
}

/** All the text of an element, the part of it that runs on in its parent's line, and what is worth listing. */
interface Found {
  text: string;
  inline: string;
  branches: Branch[];
}

/** Runs inside the page, from its source text: it can use nothing from outside its own body. */
export function createReader(traits: Traits, firstRef: number, mostElements: number) {
  const NOTHING: Found = { text: "", inline: "", branches: [] };
  const LONGEST_LABEL = 200;
  const TINY_AREA = 64;
  const refs = new WeakMap<Element, string>();
  const controls = new WeakSet<Element>();
  const known = new Map<string, WeakRef<Element>>();
  const identity = String(Math.random());
  let nextRef = firstRef;

  function refOf(element: Element): string {
    let ref = refs.get(element);
    if (!ref) {
      ref = `e${nextRef++}`;
      refs.set(element, ref);
      known.set(ref, new WeakRef(element));
    }
    return ref;
  }

  const overlap = (a: Edges, b: Edges): Edges => ({
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  });
  const areaOf = ({ left, top, right, bottom }: Edges): number => Math.max(0, right - left) * Math.max(0, bottom - top);

  function edgesOf(element: Element, { left: x, top: y }: Edges, isBoxless: boolean): Edges {
    const range = isBoxless ? element.ownerDocument.createRange() : null;
    range?.selectNodeContents(element);
    const { left, top, right, bottom } = (range ?? element).getBoundingClientRect();
    return { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
  }

  function inside(
    element: Element,
    style: CSSStyleDeclaration,
    edges: Edges,
    clip: Edges,
    outer: Surroundings,
  ): Surroundings {
    const tag = element.localName;
    const clips = style.overflow !== "visible" && tag !== "body" && !/^(inline|contents)$/.test(style.display);
    const innerClip = clips ? overlap(clip, edges) : clip;
    const frame = { ...edges, left: edges.left + element.clientLeft, top: edges.top + element.clientTop };
    return {
      frame: tag === "iframe" ? frame : outer.frame,
      clip: tag === "iframe" ? overlap(clip, edges) : innerClip,
      absoluteClip: style.position !== "static" || tag === "iframe" ? innerClip : outer.absoluteClip,
      isUnderPointer: style.cursor === "pointer",
      isTransparent: outer.isTransparent || style.opacity === "0",
      list: outer.list ?? (tag === "select" && (element as HTMLSelectElement).size <= 1 ? edges : null),
    };
  }

  /** Text that is part of a name stays findable, and shares the state of what it names. */
  function absorb(branches: Branch[], owner: Pick<Item, "ref" | "states">, inlineOnly: boolean): void {
    for (const { item, isInline, children } of branches) {
      if (item.interactive || (inlineOnly && !isInline)) continue;
      if (!item.id && /^(text|img)$/.test(item.role)) Object.assign(item, { partOf: owner.ref, states: owner.states });
      absorb(children, owner, inlineOnly);
    }
  }

  function glance(): Glance {
    const focus = traits.focused() as HTMLInputElement | null;
    const [load] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    const status = load?.responseStatus ?? 0;
    const hasFailed = location.protocol === "chrome-error:";
    return {
      title: traits.tidy(document.title),
      url: location.href,
      width: innerWidth,
      height: innerHeight,
      focus: !focus ? "none" : focus.type === "password" ? "secret" : "plain",
      fault: hasFailed ? "the page did not load" : status >= 500 ? `the app answered ${status}` : null,
    };
  }

  function read(): Screen & { nextRef: number } {
    const focus = traits.focused();
    const labelsByRoot = new Map<Node, Map<Element | null, HTMLLabelElement[]>>();
    let count = 0;

    function labelsOf(element: Element): HTMLLabelElement[] {
      const root = element.getRootNode() as Document;
      const byControl = labelsByRoot.get(root) ?? new Map<Element | null, HTMLLabelElement[]>();
      if (!labelsByRoot.has(root)) {
        labelsByRoot.set(root, byControl);
        for (const label of root.querySelectorAll("label")) {
          if (label.control) byControl.set(label.control, [...(byControl.get(label.control) ?? []), label]);
        }
      }
      return byControl.get(element) ?? [];
    }

    /** A label's text is its field's name. */
    function asLabel(element: Element, branches: Branch[]): Branch[] {
      const control = element.localName === "label" ? (element as HTMLLabelElement).control : null;
      if (control?.checkVisibility()) {
        const states = traits.statesOf(control, traits.roleOf(control, false), control === focus);
        absorb(branches, { ref: refOf(control), states }, false);
      }
      return branches;
    }

    function walk(element: Element, outer: Surroundings): Found {
      if (element.localName === "br") return { ...NOTHING, text: " ", inline: " " };
      if (count >= mostElements) return NOTHING;
      const style = getComputedStyle(element);
      const isBoxless = style.display === "contents";
      if (!isBoxless && !outer.list && !element.checkVisibility()) return NOTHING;
      const labels = traits.isField(element) ? labelsOf(element) : [];
      const drawn = outer.list ?? edgesOf(element, outer.frame, isBoxless);
      // A tick box is often shrunk away, and its label drawn as one.
      const edges = labels[0] && areaOf(drawn) < TINY_AREA ? edgesOf(labels[0], outer.frame, false) : drawn;
      const clip =
        style.position === "fixed" ? outer.frame : style.position === "absolute" ? outer.absoluteClip : outer.clip;
      const inner = inside(element, style, edges, clip, outer);
      // A field is often made transparent and laid over a drawing of one.
      const isHidden = (traits.isField(element) ? outer : inner).isTransparent || style.visibility !== "visible";
      const role = traits.roleOf(element, inner.isUnderPointer && !outer.isUnderPointer);

      let [text, inline, hasOwnText] = ["", "", false];
      const branches: Branch[] = [];
      for (const child of traits.childrenOf(element)) {
        const own = child.nodeType === Node.TEXT_NODE && !isHidden ? (child.nodeValue ?? "") : "";
        const found =
          child.nodeType === Node.ELEMENT_NODE ? walk(child as Element, inner) : { ...NOTHING, text: own, inline: own };
        hasOwnText ||= /\S/.test(own);
        text += found.text;
        inline += found.inline;
        for (const branch of found.branches) branches.push(branch);
      }
      const isInline = /^(inline|contents)/.test(style.display) && !traits.isField(element) && role !== "button";
      const label = isHidden ? "" : traits.labelOf(element, labels);
      const spoken = traits.isField(element) ? "" : text || label;
      const passed = { text: isInline ? spoken : ` ${spoken} `, inline: isInline ? inline : " " };
      if (isHidden) return { ...passed, branches };

      const interactive = traits.isInteractive(role);
      const isNamedByAll = traits.isPressable(role) || role === "heading";
      const runsOn =
        !isInline && branches.every(({ isInline, item }) => isInline && item.role === "text" && !item.partOf);
      const content = traits.tidy(isNamedByAll ? text : (hasOwnText || runsOn) && !interactive ? inline : "");
      const id = traits.idOf(element);
      const area = areaOf(edges);
      const isBlank = area === 0 && branches.length === 0 && !content && !interactive;
      if (isBlank || (!role && !id && !content && !label)) return { ...passed, branches: asLabel(element, branches) };

      count++;
      const hints = ["placeholder", "title"].map((name) => traits.tidy(element.getAttribute(name)));
      const [name = "", ...aliases] = new Set([label, content, ...hints].filter(Boolean));
      const item: Item = {
        ref: refOf(element),
        parent: -1,
        role: role || (content ? "text" : "group"),
        id,
        name,
        value: traits.contentOf(element, role),
        aliases,
        states: role || element === focus ? traits.statesOf(element, role, element === focus) : [],
        interactive,
        partOf: null,
        box: {
          x: Math.round(edges.left),
          y: Math.round(edges.top),
          width: Math.round(edges.right - edges.left),
          height: Math.round(edges.bottom - edges.top),
        },
        seen: area > 1 ? Math.ceil((100 * areaOf(overlap(edges, clip))) / area - 0.001) / 100 : 0,
      };
      if (outer.list && !item.states.includes("selected")) item.seen = 0;
      if (interactive) controls.add(element);
      // A box can be empty though what it holds is drawn, as when all of that floats.
      if (area === 0) item.seen = branches.reduce((most, each) => Math.max(most, each.item.seen), 0);
      if (content && (!isNamedByAll || content.length <= LONGEST_LABEL)) absorb(branches, item, !isNamedByAll);
      return { ...passed, branches: asLabel(element, [{ item, isInline, children: branches }]) };
    }

    const screen = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
    const top = {
      frame: screen,
      clip: screen,
      absoluteClip: screen,
      isUnderPointer: false,
      isTransparent: false,
      list: null,
    };
    const root = document.body ?? document.documentElement;
    const elements: Item[] = [];
    const list = (branches: Branch[], parent: number): void => {
      for (const { item, children } of branches) list(children, elements.push({ ...item, parent }) - 1);
    };
    list(root ? walk(root, top).branches : [], -1);
    for (const [ref, element] of known) if (!element.deref()) known.delete(ref);
    return { ...glance(), document: identity, elements, cut: count >= mostElements, nextRef };
  }

  return { glance, read, refs, controls, find: (ref: string): Element | undefined => known.get(ref)?.deref() };
}

export type Reader = ReturnType<typeof createReader>;
