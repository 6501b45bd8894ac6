import fc from "fast-check";
import { expect, test } from "vitest";
import { apiOfHost, fenced, inertTitle, numbersIn, parseRemote } from "../../domain/github.ts";

test.each([
  ["https://github.com/acme/shop.git", "github.com", "https://api.github.com"],
  ["https://me:p@ss@GitHub.com/acme/shop/", "github.com", "https://api.github.com"],
  ["git@github.com:acme/shop.git", "github.com", "https://api.github.com"],
  ["ssh://git@ssh.github.com:443/acme/shop", "ssh.github.com", "https://api.github.com"],
  ["corp@corp.ghe.com:acme/shop.git", "corp.ghe.com", "https://api.corp.ghe.com"],
  ["https://github.com.example.invalid/acme/shop", "github.com.example.invalid", null],
  ["https://github.com@example.invalid/acme/shop", "example.invalid", null],
  ["work:acme/shop", "work", null],
  ["/srv/github.com/acme/shop.git", null, null],
  ["file:///srv/acme/shop.git", null, null],
])("the remote %s", (url, host, api) => {
  expect(parseRemote(url)).toEqual({ host, owner: "acme", repo: "shop" });
  expect(apiOfHost(host)).toBe(api);
});

test("a remote with no owner is not read", () => {
  for (const url of ["", "https://github.com/shop", "../shop.git", "git@github.com:acme/.."]) {
    expect(parseRemote(url), url).toBeNull();
  }
});

test("only links into the repository itself name its issues", () => {
  const links = ["shop/issues/1#top", "Shop/issues/2", "shop2/issues/3", "shop/pull/4", "shop/issues/5x"];
  const root = "https://github.invalid/acme/";
  expect(
    numbersIn(
      links.map((link) => root + link),
      `${root}shop`,
      "issues",
    ),
  ).toEqual([1, 2]);
});

test("an issue's title closes nothing, calls nobody and skips no checks", () => {
  expect(inertTitle("Fixes #7, closes: acme/api#8 [skip ci] @everyone a@b.c")).toBe(
    "Fixes issue #7, closes issue acme/api#8 (skip ci) @ everyone a@b.c",
  );
  expect(inertTitle("Fix the cart\n\nCloses #9")).toBe("Fix the cart");
});

test("no text ends its code block", () => {
  const texts = fc.string({ unit: fc.constantFrom("`", "```", "\n", " ", "a") });
  fc.assert(
    fc.property(texts, (text) => {
      const fence = fenced(text).split("\n").at(-1) as string;
      expect(fenced(text)).toBe(`${fence}text\n${text}\n${fence}`);
      expect([fence.length >= 3, text.includes(fence)]).toEqual([true, false]);
    }),
    { seed: 8 },
  );
});
