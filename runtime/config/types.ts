import type { HostSettings } from "../../domain/settings.ts";
import type { NotificationClass } from "../../domain/vocabulary.ts";

/** What a client of the hub needs. Loading it imports no schema library, so commands start quickly. */
export interface ClientConfig {
  home: string;
  hubUrl: string;
  /** LANEWARD_TOKEN, else the token file as it is now, else null. */
  token: () => string | null;
  /** LANE_REPO, LANE_MODEL, LANE_TYPE, LANE_DEPENDS_ON and LANE_PLAN_REVISION_ID. */
  laneDefaults: { repo?: string; model?: string; lane_type?: string; depends_on?: string[]; plan_revision_id?: string };
}

export interface TemporalConfig {
  embedded: boolean;
  address: string;
  namespace: string;
  apiKey?: string;
  tls?:
    | boolean
    | {
        serverNameOverride?: string;
        serverRootCACertificate?: Uint8Array;
        clientCertPair?: { crt: Uint8Array; key: Uint8Array };
      };
  /** The web UI, if we know where it is. */
  uiUrl: string | null;
  /** LANEWARD_TEMPORAL_BIN. */
  bin: string | null;
}

export interface DatabaseConfig {
  embedded: boolean;
  /** For `pg`. The embedded server's names its Unix socket. */
  url: string;
}

/** Where the hub listens for other machines, always over TLS. */
export interface ListenConfig {
  address: string;
  port: number;
  /** Null for a certificate that the hub makes itself. */
  files: { cert: string; key: string } | null;
}

export interface HubConfig {
  client: ClientConfig;
  host: HostSettings;
  port: number;
  listen: ListenConfig | null;
  activeLimit: number;
  archiveAfterMs: number;
  temporal: TemporalConfig;
  database: DatabaseConfig;
  notify: NotificationClass[];
  webhookUrl: string | null;
  /** Unknown or meaningless variables, one sentence each. */
  warnings: string[];
}
