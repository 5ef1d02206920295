// What the server wrote into the page, and where that server is.
import { language } from "./i18n";

interface Settings {
  title: string;
  note: Record<string, string>;
  suggestions: Record<string, string[]>;
}

export const settings: Settings = JSON.parse(document.getElementById("app")!.dataset.settings!);
export const suggestions = inLanguage(settings.suggestions) ?? [];
export const note = inLanguage(settings.note);

/** The page is the root of the API, wherever that is mounted. */
export const url = location.origin + location.pathname;

function inLanguage<T>(choices: Record<string, T>): T | undefined {
  return choices[language] ?? Object.values(choices)[0];
}
