import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { queryClient } from "./api/cache";
import { SessionGate } from "./auth/SessionGate";
import { Shell } from "./shell/Shell";
import { ignoreRepeatedPresses } from "./ui/oneClick";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/feedback.css";
import "./styles/data.css";
import "./styles/records.css";

ignoreRepeatedPresses();

createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={queryClient}>
    <Router base="/console">
      <SessionGate>
        <Shell />
      </SessionGate>
    </Router>
  </QueryClientProvider>,
);
