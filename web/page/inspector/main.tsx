// The page as `serve --dev` sends it. The ordinary page holds none of this folder.
import { start } from "../start";
import { Inspector } from "./Inspector";
import "./inspector.css";

start({ Panel: Inspector });
