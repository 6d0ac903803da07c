import { LabIcon } from "@jupyterlab/ui-components";

function icon(name: string, path: string): LabIcon {
  const pen = "fill:none;stroke-width:2;stroke-linecap:round;stroke-linejoin:round";
  const drawing = `<path class="jp-icon3" stroke="#616161" style="${pen}" d="${path}"/>`; // the theme recolours that class
  const svgstr = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">${drawing}</svg>`;
  return new LabIcon({ name: `jazz-nb:${name}`, svgstr });
}

const BUBBLE = "M3 4h18v13H11l-5 4v-4H3z";

export const runsIcon = icon("runs", "M4.5 19a10 10 0 1 1 15 0zM12 14l4-6");
export const agentIcon = icon("agent", `${BUBBLE}M12 7.5v6M9 10.5h6`);
export const explainIcon = icon("explain", `${BUBBLE}M12 7.4v.1M12 10.5v3`);
export const changeIcon = icon("change", "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4");
export const codeIcon = icon("code", "M7 6l-5 6 5 6M17 6l5 6-5 6M12 7v10M9.5 14.5l2.5 2.5 2.5-2.5");
